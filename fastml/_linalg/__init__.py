"""Linear algebra for every family: Gram matrices, and QR and Cholesky factorisations.

`gram` and `qr` reduce tall data to a square summary in one pass, and the summaries of different rows merge. Importing
`cholesky` loads SciPy, so estimators import it only when they fit.
"""
