from .growth cimport Growth
from .splitting cimport Search

# Each is a `Task` of boosting/team.pxd, whose context is a `Growth`.
cdef void list_rows(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil
cdef void partition_rows(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil
cdef void sum_rows_again(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil
cdef void quantize_rows(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil
cdef void fill_part(void* context, Py_ssize_t index, Py_ssize_t worker) noexcept nogil
cdef void finish_histogram(void* context, Py_ssize_t feature, Py_ssize_t worker) noexcept nogil
cdef void search_boundaries(void* context, Py_ssize_t feature, Py_ssize_t worker) noexcept nogil
cdef void search_open_bins(void* context, Py_ssize_t feature, Py_ssize_t worker) noexcept nogil
cdef void write_leaves(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil

cdef void search_column(const Growth* growth, Search* search, Py_ssize_t side, Py_ssize_t feature, Py_ssize_t worker,
                        bint is_inside) noexcept nogil
