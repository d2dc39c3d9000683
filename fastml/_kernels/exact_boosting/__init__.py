"""Kernels for exact gradient boosting and AdaBoost, which grow many shallow trees on the same columns.

bins        cuts each sorted column into bins, once for all trees
splitting   finds a column's best threshold: histograms rule out most bins, and the others are searched row by row
growth      defines a growing tree and its nodes
rows        sums and partitions the rows of a node
tasks       cuts each pass into pieces for the threads
statistics  computes a node's value and impurity, and its fixed-point scales
grower      applies splits, and writes the tree
stages      makes the passes over all rows between two trees
sampling    draws a subsample, or a weighted bootstrap sample
medians     combines the predictions of AdaBoost's regressors
"""
