"""Keeps the list of each node's rows while a tree grows, and adds the leaves' values to their predictions."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..common.scratch cimport Scratch
from .team cimport publish, wait_until

cdef enum:
    BLOCK_ROWS = 4096
    MAX_UPDATED_ROWS = 1 << 15  # their predictions stay in L2 while every leaf adds to them


cdef struct SplitJob:
    Rows parent
    const uint8_t* codes
    const uint8_t* goes_left
    int64_t turn  # the block that takes its places next
    uint32_t* left_end  # the left child grows upwards from the start of the node's range,
    uint32_t* right_start  # and the right one downwards from its end


cdef struct UpdateJob:
    const Leaf* leaves
    Py_ssize_t n_leaves
    Py_ssize_t rows_per_task
    double* raw


cdef void split_block(void* context, Py_ssize_t block, Py_ssize_t worker) noexcept nogil:
    """Divide a block without a branch, and then copy its sides to where those of the block before it end."""
    cdef SplitJob* job = <SplitJob*>context
    cdef uint32_t sides[BLOCK_ROWS]
    cdef const uint32_t* rows = job.parent.rows + block * BLOCK_ROWS
    cdef const uint8_t* codes = job.codes
    cdef const uint8_t* goes_left = job.goes_left
    cdef Py_ssize_t count = min(BLOCK_ROWS, job.parent.count - block * BLOCK_ROWS), n_left = 0, i
    cdef uint32_t row
    for i in range(count):
        row = rows[i]
        sides[n_left] = row
        sides[count - 1 - i + n_left] = row
        n_left += goes_left[codes[row]]
    wait_until(&job.turn, block)
    cdef uint32_t* left = job.left_end
    cdef uint32_t* right = job.right_start - (count - n_left)
    job.left_end, job.right_start = left + n_left, right
    publish(&job.turn, block + 1)
    memcpy(left, sides, n_left * sizeof(uint32_t))
    memcpy(right, sides + n_left, (count - n_left) * sizeof(uint32_t))


cdef inline Py_ssize_t position_of(Rows leaf, Py_ssize_t bound) noexcept nogil:
    """Return where a list, which is not empty, passes between the rows below a bound and the others."""
    cdef bint is_rising = leaf.rows[0] <= leaf.rows[leaf.count - 1]
    cdef Py_ssize_t low = 0, size = leaf.count, half
    while size > 1:
        half = size // 2
        low += half * ((leaf.rows[low + half - 1] < bound) == is_rising)
        size -= half
    return low + ((leaf.rows[low] < bound) == is_rising)


cdef void update_range(void* context, Py_ssize_t index, Py_ssize_t worker) noexcept nogil:
    """Add the values to one range of rows. Tasks by leaf would all write to the same cache lines."""
    cdef const UpdateJob* job = <const UpdateJob*>context
    cdef double* raw = job.raw
    cdef Py_ssize_t position, a, b, i
    cdef Leaf leaf
    for position in range(job.n_leaves):
        leaf = job.leaves[position]
        if leaf.rows.count:
            a = position_of(leaf.rows, index * job.rows_per_task)
            b = position_of(leaf.rows, (index + 1) * job.rows_per_task)
            for i in range(min(a, b), max(a, b)):
                raw[leaf.rows.rows[i]] += leaf.value


@cython.final
cdef class Partition:
    """Rows with their codes by column, and their raw predictions by output."""

    def __cinit__(self, Team team not None, const uint8_t[:, ::1] codes not None, double[:, ::1] raw not None):
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t row
        self.team, self.codes, self.raw, self.scratch, self.n_rows = team, codes, raw, scratch, codes.shape[1]
        if not 0 < self.n_rows < 2**31 or raw.shape[1] != self.n_rows:
            raise ValueError("The predictions do not fit the codes.")
        self.lists = <uint32_t*>scratch.take(3 * self.n_rows * sizeof(uint32_t))
        for row in range(self.n_rows):
            self.lists[row] = row

    cdef int split(self, Rows parent, Py_ssize_t feature, const uint8_t* goes_left, Rows* left,
                   Rows* right) except -1 nogil:
        """Divide a node's rows by a 0 or 1 for each code. The children fill its range in the next list."""
        cdef bint is_in_last = parent.rows >= self.lists + 2 * self.n_rows
        cdef uint32_t* out = parent.rows - self.n_rows if is_in_last else parent.rows + self.n_rows
        cdef SplitJob job = SplitJob(parent, &self.codes[feature, 0], goes_left, 0, out, out + parent.count)
        self.team.run(split_block, &job, (parent.count + BLOCK_ROWS - 1) // BLOCK_ROWS, 1.5 * parent.count)
        left[0] = Rows(out, job.left_end - out)
        right[0] = Rows(job.left_end, parent.count - left.count)
        return 0

    cdef int add_values(self, const Leaf* leaves, Py_ssize_t n_leaves, Py_ssize_t output) except -1 nogil:
        """Add each leaf's value to its rows' predictions of one output."""
        # Each task searches every leaf twice, which must cost less than its rows do.
        cdef Py_ssize_t size = max(min(self.n_rows // self.team.n_workers + 1, MAX_UPDATED_ROWS), 64 * n_leaves)
        cdef UpdateJob job = UpdateJob(leaves, n_leaves, size, &self.raw[output, 0])
        return self.team.run(update_range, &job, (self.n_rows + size - 1) // size, 1.5 * self.n_rows)
