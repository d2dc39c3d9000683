"""Tokenising text, counting its terms, and weighting the counts."""
