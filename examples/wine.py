"""Which of three cultivars a wine is, from 13 measurements."""

import argparse
from pathlib import Path

from fastml import plot
from fastml.datasets import load_wine
from fastml.model_selection import train_test_split
from fastml.naive_bayes import MultinomialNB
from fastml.preprocessing import StandardScaler
from fastml.tree import DecisionTreeClassifier, export_graphviz

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the drawings")
out = parser.parse_args().out
wine = load_wine()

x_train, x_test, y_train, y_test = train_test_split(wine.data, wine.target, test_size=0.2, random_state=12)
bayes = MultinomialNB().fit(x_train, y_train)
print(f"naive Bayes: {sum(bayes.predict(x_test) == y_test)} of {len(y_test)}")
print("a new wine is in class", bayes.predict([[13.05, 2.12, 2.25, 16, 100, 2.8, 3.1, 0.28, 2, 5, 1.04, 3, 1050]])[0])

x_train, x_test, y_train, y_test = train_test_split(wine.data, wine.target, test_size=0.2, random_state=21)
scaler = StandardScaler()
x_train, x_test = scaler.fit_transform(x_train), scaler.transform(x_test)
for criterion in ("gini", "entropy"):
    tree = DecisionTreeClassifier(criterion=criterion, random_state=0).fit(x_train, y_train)
    print(f"{criterion} tree: {sum(tree.predict(x_test) == y_test)} of {len(y_test)}")

export_graphviz(tree, out_file=out / "tree.dot", feature_names=wine.feature_names)
ax = plot.tree(tree, feature_names=wine.feature_names, class_names=wine.target_names, filled=True)
ax.figure.savefig(out / "tree.png", dpi=200)
