# build: simd
"""Keeps the list of each node's rows while a tree grows, and adds the leaves' values to their predictions."""

cimport cython

from ..common.scratch cimport Scratch
from ..common.simd cimport count_bits, partition_by_bits

cdef enum:
    MASK_ROWS = 16
    BLOCK_ROWS = 1024
    MAX_UPDATED_ROWS = 1 << 15  # their predictions stay in L2 while every leaf adds to them


cdef struct SplitJob:
    Rows parent
    const uint8_t* codes
    const uint8_t* goes_left
    uint16_t* masks
    Py_ssize_t* left_starts
    uint32_t* out
    Py_ssize_t n_left


cdef struct UpdateJob:
    const Leaf* leaves
    Py_ssize_t n_leaves
    Py_ssize_t rows_per_task
    double* raw


cdef inline unsigned int mask_of(const SplitJob* job, const uint32_t* rows, Py_ssize_t count) noexcept nogil:
    cdef unsigned int mask = 0
    cdef Py_ssize_t i
    for i in range(count):
        mask += mask + job.goes_left[job.codes[rows[count - 1 - i]]]
    return mask


cdef void mark_block(void* context, Py_ssize_t block, Py_ssize_t worker) noexcept nogil:
    """Set a bit for each of a block's rows that goes left, and count them."""
    cdef SplitJob job = (<SplitJob*>context)[0]
    cdef Py_ssize_t at = block * BLOCK_ROWS, stop = min(at + BLOCK_ROWS, job.parent.count), n_left = 0
    cdef unsigned int mask
    while at < stop:
        if at + MASK_ROWS <= stop:
            mask = mask_of(&job, job.parent.rows + at, MASK_ROWS)
        else:
            mask = mask_of(&job, job.parent.rows + at, stop - at)
        job.masks[at // MASK_ROWS] = mask
        n_left += count_bits(mask)
        at += MASK_ROWS
    job.left_starts[block] = n_left


cdef void move_block(void* context, Py_ssize_t block, Py_ssize_t worker) noexcept nogil:
    """Copy a block's rows to their places in the children's lists."""
    cdef SplitJob job = (<SplitJob*>context)[0]
    cdef Py_ssize_t at = block * BLOCK_ROWS, stop = min(at + BLOCK_ROWS, job.parent.count)
    cdef Py_ssize_t left = job.left_starts[block]
    cdef unsigned int mask
    while at < stop:
        mask = job.masks[at // MASK_ROWS]
        if at + MASK_ROWS <= stop:
            partition_by_bits(job.parent.rows + at, MASK_ROWS, mask, job.out, left, job.n_left + at - left)
        else:
            partition_by_bits(job.parent.rows + at, stop - at, mask, job.out, left, job.n_left + at - left)
        left += count_bits(mask)
        at += MASK_ROWS


cdef inline Py_ssize_t count_below(Rows leaf, Py_ssize_t bound) noexcept nogil:
    """Return how many rows of a list, which is not empty, are below a bound."""
    cdef Py_ssize_t low = 0, size = leaf.count, half
    while size > 1:
        half = size // 2
        low += half * (leaf.rows[low + half - 1] < bound)
        size -= half
    return low + (leaf.rows[low] < bound)


cdef void update_range(void* context, Py_ssize_t index, Py_ssize_t worker) noexcept nogil:
    """Add the values to one range of rows. Tasks by leaf would all write to the same cache lines."""
    cdef const UpdateJob* job = <const UpdateJob*>context
    cdef double* raw = job.raw
    cdef Py_ssize_t position, start, stop, i
    cdef Leaf leaf
    for position in range(job.n_leaves):
        leaf = job.leaves[position]
        if leaf.rows.count:
            start = count_below(leaf.rows, index * job.rows_per_task)
            stop = count_below(leaf.rows, (index + 1) * job.rows_per_task)
            for i in range(start, stop):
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
        self.lists = <uint32_t*>scratch.take_for_rows(3 * self.n_rows * sizeof(uint32_t))
        self.masks = <uint16_t*>scratch.take((self.n_rows // MASK_ROWS + 1) * sizeof(uint16_t))
        self.left_starts = <Py_ssize_t*>scratch.take((self.n_rows // BLOCK_ROWS + 1) * sizeof(Py_ssize_t))
        for row in range(self.n_rows):
            self.lists[row] = row

    cdef int split(self, Rows parent, Py_ssize_t feature, const uint8_t* goes_left, Rows* left,
                   Rows* right) except -1 nogil:
        """Divide a node's rows by a 0 or 1 for each code. The children fill its range in the next list."""
        cdef bint is_in_last = parent.rows >= self.lists + 2 * self.n_rows
        cdef uint32_t* out = parent.rows - self.n_rows if is_in_last else parent.rows + self.n_rows
        cdef SplitJob job = SplitJob(parent, &self.codes[feature, 0], goes_left, self.masks, self.left_starts, out, 0)
        cdef Py_ssize_t n_blocks = (parent.count + BLOCK_ROWS - 1) // BLOCK_ROWS, block
        cdef Py_ssize_t n_lines = min(parent.count, self.n_rows // 64)  # of the column, each perhaps a cache miss
        self.team.run(mark_block, &job, n_blocks, 0.7 * parent.count + 5.0 * n_lines)
        for block in range(n_blocks):
            self.left_starts[block], job.n_left = job.n_left, job.n_left + self.left_starts[block]
        self.team.run(move_block, &job, n_blocks, 0.4 * parent.count)
        left[0], right[0] = Rows(out, job.n_left), Rows(out + job.n_left, parent.count - job.n_left)
        return 0

    cdef int add_values(self, const Leaf* leaves, Py_ssize_t n_leaves, Py_ssize_t output) except -1 nogil:
        """Add each leaf's value to its rows' predictions of one output."""
        cdef Py_ssize_t n_tasks = (self.n_rows // (self.team.n_workers * MAX_UPDATED_ROWS) + 1) * self.team.n_workers
        # Each task searches every leaf twice, which must cost less than its rows do.
        cdef Py_ssize_t size = max(self.n_rows // n_tasks + 1, 64 * n_leaves)
        cdef UpdateJob job = UpdateJob(leaves, n_leaves, size, &self.raw[output, 0])
        return self.team.run(update_range, &job, (self.n_rows + size - 1) // size, 1.5 * self.n_rows)
