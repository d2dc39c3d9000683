"""Votes and averages over each query's neighbours."""
