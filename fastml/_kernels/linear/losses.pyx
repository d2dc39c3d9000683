"""Checked views of a loss function and its targets, for kernels that run without the GIL."""

from ..common.dense cimport view_dense


cdef LossView view_loss(loss, targets, row_weights, Py_ssize_t n_rows, Py_ssize_t n_models) except *:
    """Return a view that is valid for as long as the caller holds `loss`, `targets` and `row_weights`."""
    cdef const double[::1] weights = row_weights
    cdef const double[:, ::1] one_vs_rest = loss.one_vs_rest
    cdef LossView view = LossView(loss.kind, loss.epsilon, loss.gradient_clip, view_dense(targets), NULL, NULL)
    if view.targets.n_features == 1:  # all models share the one column
        view.targets.n_features, view.targets.feature_stride = n_models, 0
    if (view.targets.n_rows != n_rows or view.targets.n_features != n_models
            or weights is not None and weights.shape[0] != n_rows
            or one_vs_rest is not None and (one_vs_rest.shape[0] != n_models or one_vs_rest.shape[1] != 3)):
        raise ValueError("The targets and weights do not fit the rows and the models.")
    if weights is not None:
        view.weights = &weights[0]
    if one_vs_rest is not None:
        view.one_vs_rest = &one_vs_rest[0, 0]
    return view
