"""The loss functions of linear models, evaluated for one row and one of the models that train together."""

from libc.math cimport copysign, exp, fabs, log1p

from ..common.dense cimport Dense

cpdef enum LossKind:
    SQUARED_ERROR  # halved
    HUBER
    EPSILON_INSENSITIVE
    SQUARED_EPSILON_INSENSITIVE
    HINGE
    PERCEPTRON
    SQUARED_HINGE
    MODIFIED_HUBER
    LOG_LOSS
    CROSS_ENTROPY  # depends on the scores of all classes, so `loss_at` does not handle it


cdef struct LossView:  # a `Loss` of linear_model/_loss.py, with the targets and weights of some rows
    LossKind kind
    double epsilon
    double gradient_clip
    Dense targets
    const double* weights  # or NULL
    const double* one_vs_rest  # for each model its class, the weight of the rest, and its class's weight; or NULL


cdef struct LossTerm:
    double value
    double slope  # the derivative with respect to the prediction
    double weight


cdef LossView view_loss(loss, targets, row_weights, Py_ssize_t n_rows, Py_ssize_t n_models) except *


cdef inline const char* target_address(const LossView* loss, Py_ssize_t row, Py_ssize_t model) noexcept nogil:
    return loss.targets.data + row * loss.targets.row_stride + model * loss.targets.feature_stride


cdef inline double target_at(const LossView* loss, Py_ssize_t row, Py_ssize_t model) noexcept nogil:
    cdef const char* address = target_address(loss, row, model)
    return (<const double*>address)[0] if loss.targets.is_double else (<const float*>address)[0]


cdef inline LossTerm loss_at(const LossView* loss, Py_ssize_t row, Py_ssize_t model, double prediction) noexcept nogil:
    """Return the unweighted loss of a prediction, its clipped derivative, and the row's weight for this model."""
    cdef double y = target_at(loss, row, model), weight = 1.0 if loss.weights == NULL else loss.weights[row]
    cdef bint is_positive
    if loss.one_vs_rest != NULL:
        is_positive = y == loss.one_vs_rest[3 * model]
        y, weight = 2 * is_positive - 1, weight * loss.one_vs_rest[3 * model + 1 + is_positive]
    cdef double residual = prediction - y, margin = prediction * y, excess, value, slope
    if loss.kind == SQUARED_ERROR:
        value, slope = residual * residual / 2, residual
    elif loss.kind == HINGE or loss.kind == PERCEPTRON:
        excess = (loss.kind == HINGE) - margin
        value, slope = max(excess, 0.0), -y * (excess >= 0)
    elif loss.kind == LOG_LOSS:
        excess = exp(-fabs(margin))
        value, slope = max(-margin, 0.0) + log1p(excess), -y * (excess if margin > 0 else 1.0) / (1 + excess)
    elif loss.kind == SQUARED_HINGE or loss.kind == MODIFIED_HUBER:
        excess = max(1 - margin, 0.0)
        value, slope = excess * excess, -2 * y * excess
        if loss.kind == MODIFIED_HUBER and margin < -1:
            value, slope = -4 * margin, -4 * y
    elif loss.kind == HUBER:
        excess = min(fabs(residual), loss.epsilon)
        value, slope = excess * (fabs(residual) - excess / 2), copysign(excess, residual)
    else:
        excess = max(fabs(residual) - loss.epsilon, 0.0)
        if loss.kind == EPSILON_INSENSITIVE:
            value, slope = excess, copysign(excess > 0, residual)
        else:
            value, slope = excess * excess, copysign(2 * excess, residual)
    if fabs(slope) > loss.gradient_clip:
        slope = copysign(loss.gradient_clip, slope)
    return LossTerm(value, slope, weight)
