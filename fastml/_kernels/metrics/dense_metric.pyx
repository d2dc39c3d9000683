"""The parameters of a metric that takes only dense rows."""

from libc.math cimport NAN


cdef class DenseMetric:
    """A built-in metric for dense rows of `n_features` values."""

    def __init__(self, DenseKind kind, Py_ssize_t n_features, inverse_covariance=None, double missing_values=NAN,
                 bint squared=False):
        cdef const double[:, ::1] matrix
        if n_features < 1 or (kind == HAVERSINE and n_features != 2):
            raise ValueError("The metric cannot take this many features.")
        self.formula = DenseFormula(kind, n_features, NULL, missing_values, squared)
        if kind == MAHALANOBIS:
            matrix = self.inverse_covariance = inverse_covariance.copy()
            if not matrix.shape[0] == matrix.shape[1] == n_features:
                raise ValueError("The inverse covariance needs a row and a column for each feature.")
            self.formula.inverse_covariance = &matrix[0, 0]

    @property
    def kind(self):
        return self.formula.kind

    @property
    def n_features(self):
        return self.formula.n_features
