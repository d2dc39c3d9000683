"""Linear algebra for every family: Gram matrices, QR and Cholesky factorisations, and eigenvectors.

`gram` and `qr` reduce tall data to a square summary in one pass, and the summaries of different rows merge. Importing
the solvers, such as `cholesky`, `lanczos` or `laplacian`, loads SciPy, so estimators import them only when they fit.
"""
