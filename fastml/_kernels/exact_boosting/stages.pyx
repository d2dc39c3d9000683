"""The passes over the rows between two trees of exact gradient boosting.

A team shares each pass in chunks. They depend on the data's shape alone and their sums merge in order, so threads
change no bit. `leaves` holds each row's node in the latest tree.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from ..boosting.line_search cimport Residual, residual_quantile
from ..boosting.losses cimport HUBER, Objective, evaluate_rows, view_objective
from ..boosting.partition cimport Rows
from ..common.scratch cimport Scratch
from ..common.team cimport Team

cdef enum:
    CHUNK_ROWS = 2048
    N_LANES = 4  # running sums for each node, so that an addition seldom waits for the one before
    LOSS_NANOSECONDS = 4  # rough costs for each row
    ADD_NANOSECONDS = 1
    SELECT_NANOSECONDS = 15


cdef inline Py_ssize_t count_chunks(Py_ssize_t n_rows, Py_ssize_t chunk_rows) noexcept nogil:
    return (n_rows + chunk_rows - 1) // chunk_rows


cdef struct Evaluation:
    Objective objective
    double max_gradient
    double* losses  # by chunk
    bint has_diverged


cdef void evaluate_chunk(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil:
    cdef Evaluation* job = <Evaluation*>context
    cdef const Objective* objective = &job.objective
    cdef Py_ssize_t start = chunk * CHUNK_ROWS, stop = min(start + CHUNK_ROWS, objective.n_rows), output, row
    job.losses[chunk] = evaluate_rows(objective, start, stop)
    for output in range(objective.n_outputs if objective.gradients else 0):
        for row in range(start, stop):
            if not fabs(objective.gradients[output * objective.n_rows + row]) <= job.max_gradient:
                job.has_diverged = True


def evaluate(Team team not None, loss, y, raw, weights, gradients, hessians, double max_gradient):
    """Store the unweighted derivatives in the arrays that are not None.

    Return the sum of the weighted losses, and whether any gradient is NaN or larger than `max_gradient`.
    """
    cdef Objective objective = view_objective(loss, y, raw, weights, gradients, hessians)
    objective.weighs_derivatives = False
    cdef Py_ssize_t n_chunks = count_chunks(objective.n_rows, CHUNK_ROWS), chunk
    cdef Scratch scratch = Scratch()
    cdef Evaluation job = Evaluation(objective, max_gradient, <double*>scratch.take(n_chunks * sizeof(double)), False)
    cdef double total = 0
    with nogil:
        team.run(evaluate_chunk, &job, n_chunks, objective.n_rows * objective.n_outputs * LOSS_NANOSECONDS)
        for chunk in range(n_chunks):
            total += job.losses[chunk]
    return total, job.has_diverged


cdef struct LeafPass:
    Py_ssize_t n_rows
    Py_ssize_t chunk_rows
    Py_ssize_t n_nodes
    const int32_t* leaves
    const double* values
    const double* weights  # or NULL
    double* sums


cdef void sum_chunk(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil:
    cdef LeafPass job = (<LeafPass*>context)[0]
    cdef double* sums = job.sums + chunk * job.n_nodes * N_LANES
    cdef Py_ssize_t row
    memset(sums, 0, job.n_nodes * N_LANES * sizeof(double))
    for row in range(chunk * job.chunk_rows, min((chunk + 1) * job.chunk_rows, job.n_rows)):
        if <uint32_t>job.leaves[row] < job.n_nodes:
            sums[job.leaves[row] * N_LANES + (row & (N_LANES - 1))] += (
                job.values[row] * job.weights[row] if job.weights else job.values[row])


def sum_by_leaf(Team team not None, const int32_t[::1] leaves not None, const double[::1] values not None,
                const double[::1] weights, double[::1] sums not None):
    """Add each row's value, times any weight, to the sum of its leaf."""
    cdef Py_ssize_t n_rows = leaves.shape[0], n_nodes = sums.shape[0], chunk, i
    if not 0 < n_rows == values.shape[0] == (n_rows if weights is None else weights.shape[0]):
        raise ValueError("The arrays differ in length.")
    cdef Py_ssize_t chunk_rows = max(CHUNK_ROWS, 8 * N_LANES * n_nodes), n_chunks = count_chunks(n_rows, chunk_rows)
    cdef Scratch scratch = Scratch()
    cdef LeafPass job = LeafPass(n_rows, chunk_rows, n_nodes, &leaves[0], &values[0], NULL,
                                 <double*>scratch.take(n_chunks * n_nodes * N_LANES * sizeof(double)))
    if weights is not None:
        job.weights = &weights[0]
    with nogil:
        team.run(sum_chunk, &job, n_chunks, n_rows * ADD_NANOSECONDS)
        for chunk in range(n_chunks):
            for i in range(n_nodes * N_LANES):
                sums[i // N_LANES] += job.sums[chunk * n_nodes * N_LANES + i]


cdef void add_chunk(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil:
    cdef LeafPass job = (<LeafPass*>context)[0]
    cdef Py_ssize_t row
    for row in range(chunk * job.chunk_rows, min((chunk + 1) * job.chunk_rows, job.n_rows)):
        if <uint32_t>job.leaves[row] < job.n_nodes:
            job.sums[row] += job.values[job.leaves[row]]


def add_leaf_values(Team team not None, const int32_t[::1] leaves not None, const double[::1] values not None,
                    double[::1] raw not None):
    """Add the value of each row's leaf to its raw prediction."""
    if not (0 < raw.shape[0] == leaves.shape[0] and values.shape[0]):
        raise ValueError("The arrays differ in length.")
    cdef LeafPass job = LeafPass(raw.shape[0], CHUNK_ROWS, values.shape[0], &leaves[0], &values[0], NULL, &raw[0])
    with nogil:
        team.run(add_chunk, &job, count_chunks(job.n_rows, CHUNK_ROWS), job.n_rows * ADD_NANOSECONDS)


cdef struct LineSearch:
    Objective objective
    Rows* rows  # by node
    Residual* residuals  # room for every row, in the order of the nodes
    double* steps  # by node


cdef void search_leaf(void* context, Py_ssize_t node, Py_ssize_t worker) noexcept nogil:
    """Write the quantile of a leaf's residuals. For the Huber loss, Friedman takes one step on from their median."""
    cdef const LineSearch* job = <LineSearch*>context
    cdef Objective objective = job.objective
    cdef Rows leaf = job.rows[node]
    cdef double delta = objective.parameter, total = 0, weight = 0, step
    cdef Py_ssize_t i, row
    if leaf.count == 0:
        return
    if objective.kind == HUBER:
        objective.parameter = 0.5
    step = residual_quantile(&objective, leaf, job.residuals + (leaf.rows - job.rows[0].rows))
    if objective.kind == HUBER:
        for i in range(leaf.count):
            row = leaf.rows[i]
            total += objective.weights[row] * min(max(objective.y[row] - objective.raw[row] - step, -delta), delta)
            weight += objective.weights[row]
        step += total / weight
    job.steps[node] = step


def search_lines(Team team not None, loss, y, raw, weights not None, const int32_t[::1] leaves not None,
                 double[::1] steps not None):
    """Write the constant that best corrects each leaf's rows, under a loss that is not smooth. Inner nodes are kept."""
    cdef Objective objective = view_objective(loss, y, raw, weights, None, None)
    cdef Py_ssize_t n_rows = objective.n_rows, n_nodes = steps.shape[0], row, node
    if leaves.shape[0] != n_rows or n_nodes == 0:
        raise ValueError("The arrays differ in length.")
    cdef Scratch scratch = Scratch()
    cdef Rows* rows = <Rows*>memset(scratch.take(n_nodes * sizeof(Rows)), 0, n_nodes * sizeof(Rows))
    cdef LineSearch job = LineSearch(objective, rows, <Residual*>scratch.take(n_rows * sizeof(Residual)), &steps[0])
    cdef uint32_t* unused = <uint32_t*>scratch.take(n_rows * sizeof(uint32_t))
    with nogil:
        for row in range(n_rows):
            if <uint32_t>leaves[row] < n_nodes:
                rows[leaves[row]].count += 1
        for node in range(n_nodes):
            rows[node].rows = unused
            unused += rows[node].count
            rows[node].count = 0
        for row in range(n_rows):
            if <uint32_t>leaves[row] < n_nodes:
                node = leaves[row]
                rows[node].rows[rows[node].count] = row
                rows[node].count += 1
        team.run(search_leaf, &job, n_nodes, n_rows * SELECT_NANOSECONDS)
