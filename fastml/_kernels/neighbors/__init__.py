"""Votes and averages over each query's neighbours, and the donors of missing values."""
