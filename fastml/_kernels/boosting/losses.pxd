cpdef enum LossKind:
    SQUARED_ERROR  # halved, as are the deviances
    ABSOLUTE_ERROR
    PINBALL
    HUBER
    POISSON
    GAMMA
    EXPONENTIAL
    BINOMIAL
    MULTINOMIAL


cdef struct Objective:  # a loss on some rows. The last three arrays have a line of `n_rows` for each output.
    LossKind kind
    double parameter  # the quantile of PINBALL, or the delta of HUBER
    Py_ssize_t n_rows
    Py_ssize_t n_outputs
    const double* y
    const double* weights  # or NULL
    const double* raw
    double* gradients  # or NULL
    double* hessians  # or NULL
    bint weighs_derivatives  # the loss is weighted in any case


cdef Objective view_objective(loss, const double[::1] y, const double[:, ::1] raw, const double[::1] weights,
                              double[:, ::1] gradients, double[:, ::1] hessians) except *
cdef double evaluate_rows(const Objective* objective, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
