# This kernel has no Python interface. Only other kernels call it.
