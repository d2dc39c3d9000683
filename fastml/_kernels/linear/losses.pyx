"""Views of what a linear model is fitted to."""

from ..common.dense cimport view_dense


cdef Goal view_goal(goal, Py_ssize_t n_rows, Py_ssize_t n_models) except *:
    """The view is good for as long as the caller holds `goal`."""
    cdef const double[::1] weights = goal.weights
    cdef const double[:, ::1] classes = goal.classes
    cdef Goal view = Goal(goal.loss, goal.epsilon, goal.steepest, view_dense(goal.targets), NULL, NULL)
    if view.targets.n_features == 1:  # for all the models
        view.targets.n_features, view.targets.feature_stride = n_models, 0
    if (view.targets.n_rows != n_rows or view.targets.n_features != n_models
            or weights is not None and weights.shape[0] != n_rows
            or classes is not None and (classes.shape[0] != n_models or classes.shape[1] != 3)):
        raise ValueError("The targets and weights do not fit the rows and the models.")
    if weights is not None:
        view.weights = &weights[0]
    if classes is not None:
        view.classes = &classes[0, 0]
    return view
