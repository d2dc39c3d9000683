"""Sums small enough to check on paper."""

import numpy as np

from fastml.naive_bayes import CategoricalNB
from fastml.tree import DecisionTreeClassifier, entropy, gini_index, information_gain

SUNNY, OVERCAST, RAIN = range(3)
weather = [[SUNNY], [OVERCAST], [OVERCAST], [RAIN], [RAIN], [SUNNY], [SUNNY], [RAIN]]
bayes = CategoricalNB(alpha=1).fit(weather, ["yes"] * 5 + ["no"] * 3)
no, yes = np.exp(bayes.class_log_prior_)
print(f"priors: yes {yes:.3f}, no {no:.3f}")
print(f"with Laplace smoothing, P(overcast | no) is 1/{1 / np.exp(bayes.feature_log_prob_[0][0, OVERCAST]):g}")

days = {"weather": ["sunny", "sunny", "overcast", "overcast", "rain", "rain"], "wind": [0, 1, 0, 1, 0, 1]}
play = [1, 0, 1, 1, 1, 0]

print(f"entropy {entropy(play):.3f} bits")
for name, column in days.items():
    print(f"{name}: information gain {information_gain(column, play):.3f}, Gini index {gini_index(column, play):.3f}")

rows = list(zip(*days.values(), strict=True))
for criterion in ("entropy", "gini"):
    tree = DecisionTreeClassifier(criterion=criterion, categorical_features=[0]).fit(rows, play)
    print(f"the root by {criterion}: {list(days)[tree.tree_.feature[0]]}")
