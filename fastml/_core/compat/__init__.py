"""Behaving as scikit-learn does, working beside it, and keeping public names and saved models stable."""
