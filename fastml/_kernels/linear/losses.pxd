"""The losses of linear models, and the targets and weights of the models that train side by side."""

from libc.math cimport copysign, exp, fabs, log1p

from ..common.dense cimport Dense

cpdef enum Loss:
    SQUARED_ERROR  # halved
    HUBER
    EPSILON_INSENSITIVE
    SQUARED_EPSILON_INSENSITIVE
    HINGE
    PERCEPTRON
    SQUARED_HINGE
    MODIFIED_HUBER
    LOG_LOSS
    CROSS_ENTROPY  # of all the classes together, so not for `error_at`


cdef struct Goal:  # as `Goal` in linear_model/_goal.py
    Loss loss
    double epsilon
    double steepest
    Dense targets
    const double* weights  # or NULL
    const double* classes  # by model: its class, and the weights of the others and of its own; or NULL


cdef struct Error:
    double loss
    double slope  # in the prediction
    double weight


cdef Goal view_goal(goal, Py_ssize_t n_rows, Py_ssize_t n_models) except *


cdef inline const char* target_address(const Goal* goal, Py_ssize_t row, Py_ssize_t model) noexcept nogil:
    return goal.targets.data + row * goal.targets.row_stride + model * goal.targets.feature_stride


cdef inline double target_at(const Goal* goal, Py_ssize_t row, Py_ssize_t model) noexcept nogil:
    cdef const char* address = target_address(goal, row, model)
    return (<const double*>address)[0] if goal.targets.is_double else (<const float*>address)[0]


cdef inline Error error_at(const Goal* goal, Py_ssize_t row, Py_ssize_t model, double prediction) noexcept nogil:
    cdef double y = target_at(goal, row, model), weight = 1.0 if goal.weights == NULL else goal.weights[row]
    cdef bint is_own
    if goal.classes != NULL:
        is_own = y == goal.classes[3 * model]
        y, weight = 2 * is_own - 1, weight * goal.classes[3 * model + 1 + is_own]
    cdef double gap = prediction - y, margin = prediction * y, excess, loss, slope
    if goal.loss == SQUARED_ERROR:
        loss, slope = gap * gap / 2, gap
    elif goal.loss == HINGE or goal.loss == PERCEPTRON:
        excess = (goal.loss == HINGE) - margin
        loss, slope = max(excess, 0.0), -y * (excess >= 0)
    elif goal.loss == LOG_LOSS:
        excess = exp(-fabs(margin))
        loss, slope = max(-margin, 0.0) + log1p(excess), -y * (excess if margin > 0 else 1.0) / (1 + excess)
    elif goal.loss == SQUARED_HINGE or goal.loss == MODIFIED_HUBER:
        excess = max(1 - margin, 0.0)
        loss, slope = excess * excess, -2 * y * excess
        if goal.loss == MODIFIED_HUBER and margin < -1:
            loss, slope = -4 * margin, -4 * y
    elif goal.loss == HUBER:
        excess = min(fabs(gap), goal.epsilon)
        loss, slope = excess * (fabs(gap) - excess / 2), copysign(excess, gap)
    else:
        excess = max(fabs(gap) - goal.epsilon, 0.0)
        if goal.loss == EPSILON_INSENSITIVE:
            loss, slope = excess, copysign(excess > 0, gap)
        else:
            loss, slope = excess * excess, copysign(2 * excess, gap)
    if fabs(slope) > goal.steepest:
        slope = copysign(goal.steepest, slope)
    return Error(loss, slope, weight)
