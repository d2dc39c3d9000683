"""Naive Bayes: counts by class, and log-likelihoods."""

from .. import add_level_folders

add_level_folders(__path__)
