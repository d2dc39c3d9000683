"""Kernels of the cross-validation splitters."""
