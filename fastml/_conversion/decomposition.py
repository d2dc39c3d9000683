"""PCA and the truncated SVD, which predict from their public attributes alone."""

from .rule import Rule

RULES = {"PCA": Rule(), "TruncatedSVD": Rule()}
