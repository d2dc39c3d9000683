"""Classes that draw a classifier's scores. They import matplotlib only when they draw."""
