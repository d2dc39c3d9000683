"""Threads and worker processes, the machine's limits, and progress bars."""
