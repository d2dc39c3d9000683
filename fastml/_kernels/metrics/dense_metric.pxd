"""The metrics that take only dense rows. As in distances/metric.pxd, each sums its terms in float64, first to last."""

cpdef enum DenseKind:
    BRAYCURTIS
    CANBERRA
    CORRELATION
    HAVERSINE
    MAHALANOBIS
    NAN_EUCLIDEAN
    # These read rows as booleans.
    DICE
    JACCARD
    ROGERSTANIMOTO
    RUSSELLRAO
    SOKALSNEATH
    YULE


cdef struct DenseFormula:
    DenseKind kind
    Py_ssize_t n_features
    const double* inverse_covariance  # for MAHALANOBIS, row by row
    double missing_value  # for NAN_EUCLIDEAN, beside NaN
    bint is_squared  # for NAN_EUCLIDEAN


cdef class DenseMetric:
    cdef DenseFormula formula
    cdef readonly object inverse_covariance
