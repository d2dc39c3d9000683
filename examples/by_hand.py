"""Sums small enough to check on paper."""

from fastml.tree import DecisionTreeClassifier, entropy, gini_index, information_gain

days = {"weather": ["sunny", "sunny", "overcast", "overcast", "rain", "rain"], "wind": [0, 1, 0, 1, 0, 1]}
play = [1, 0, 1, 1, 1, 0]

print(f"entropy {entropy(play):.3f} bits")
for name, column in days.items():
    print(f"{name}: information gain {information_gain(column, play):.3f}, Gini index {gini_index(column, play):.3f}")

rows = list(zip(*days.values(), strict=True))
for criterion in ("entropy", "gini"):
    tree = DecisionTreeClassifier(criterion=criterion, categorical_features=[0]).fit(rows, play)
    print(f"the root by {criterion}: {list(days)[tree.tree_.feature[0]]}")
