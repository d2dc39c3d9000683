"""It has no functions for Python."""
