"""Every option that selects another algorithm, timed against scikit-learn on real data.

Each other module here covers an area of the library, and lists its cases as `CASES`.
"""
