"""Checks of parameters and input, which turn what users hold into arrays that a kernel can trust."""
