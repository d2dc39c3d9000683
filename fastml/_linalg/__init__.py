"""Dense linear algebra for every family: Gram matrices, QR and Cholesky factorisations."""
