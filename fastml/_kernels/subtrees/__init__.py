"""Grows the small subtrees that hold most of a tree's nodes. The tree is the one that the general grower would make.

tiles    copies up to 64 rows, so that a set of them is the bits of one word
search   finds the best split of such a set
grower   splits it, and records the nodes
"""

from .. import add_level_folders

add_level_folders(__path__)
