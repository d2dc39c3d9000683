"""Declarations of simd.h.

Cython takes a vector for a floating-point number, so + - * / reach the C compiler's vector operators.
Therefore type every vector variable, and keep conditional expressions, tuple assignment and
bare literals away from vectors (`vfill` makes a constant).
"""

cdef extern from "simd.h" nogil:
    ctypedef float vf
    ctypedef long double vd  # not `double`, so that a fused type can tell the vector from the scalar

    enum:
        VECTOR_BYTES
        FLOAT_LANES
        DOUBLE_LANES
        TILE_ROWS
        TILE_VECTORS
        TILE_SIZE
        NARROW_ROWS
        FLOAT_PANEL
        DOUBLE_PANEL
        HAS_BYTE_TILES
        HAS_PAIR_TILES
        DOT_LEVELS
        DOT_MIRROR
        LANE_SUMS

    # Each is declared once, for vd, and is generic in C.
    vd vload(const void* values)
    vd vload_doubles(const void* values)  # widens floats
    void vstore(void* values, vd v)
    vd vsplat(double x)
    vd vfill(vd like, double x)
    double vlane(vd v, int lane)
    vd vdivide(vd a, vd b)  # Cython would put a cast before `/` in a formula that scalars share
    vd vabs(vd v)
    vd vmax(vd a, vd b)
    vd vmin(vd a, vd b)
    vd vsqrt(vd v)
    vd vpow(vd v, double p)
    vd vunequal(vd a, vd b)  # 1 or 0
    vd vmuladd(vd a, vd b, vd c)  # fused only on some processors: never in an exact formula
    vd vif_less(vd a, vd b, vd then, vd otherwise)
    unsigned vat_most(vd a, vd b)  # one bit per lane where a <= b

    void vstore_floats(float* values, vd v)
    float vleast(vf v)
    double vsum(vd v)
    void vadd_four_sums(double* out, const vd* vectors)
    vd vheld(vd v)
    float vsum_floats(vf v)
    vd vnumber_or(vd v, vd fallback)
    vd vclear_unless_at_most(vd bits, vd cleared, vd a, vd b)
    vd vclear_if_shared(vd bits, vd cleared, vd a, vd b)
    vd vadd_where(vd total, unsigned bits, vd term)
    vf vexponent(vf v)
    vf vmantissa(vf v)
    vf vround(vf v)
    vf vexp2_whole(vf v)
    vd vpower_of_two(vd v)

    # On a vf whose bits are int32 values, pairs of int16 values, or bytes.
    vf vdot_bytes(vf total, vf mirrored, vf levels)
    vf vadd_sums(vf a, vf b)
    vf vjoin_sums(vf v)
    vd vsum_gaps(vd total, vd a, vd b)
    vf vinterleave(vd even, vd odd)
    vf vlargest_gaps(vf total, vf a, vf b)
    vf vlargest_byte(vf v)
    vf vpack_pairs(vf low, vf high)  # of whole floats
    vf vdot_pairs(vf total, vf a, vf b)
    vf vtag(vf v, vf mask, vf tag)
    vf vsplat_whole(int x)
    vf vmax_whole(vf a, vf b)
    vf vadd_whole(vf a, vf b)
    vf vmin_whole(vf a, vf b)
    vf vcount_less(vf total, vf a, vf b)
    unsigned vat_most_whole(vf a, vf b)
    vf vadd_if_at_most(vf total, vf a, vf b, vf term)
    unsigned vdisjoint(vf a, vf b)
    vf vlookup(const float* table, int n_pairs, vf index)
    vf vfrom_whole(vf v)
    vf veven_halves(vf v)
    vf vodd_halves(vf v)

    void transpose_four(const void* w, const void* x, const void* y, const void* z, double* out, long stride)
    void transpose_floats(const float* w, const float* x, const float* y, const float* z, float* out, long stride)
    void compress_sixteen(void* to, const void* values, unsigned bits)  # of uint8, int32, int64 or float64
    int lowest_bit "__builtin_ctzll"(unsigned long long bits)
    int count_bits "__builtin_popcountll"(unsigned long long bits)
    void add_pair(void* total, const void* term)
    vd vwhole_minus(const void* values, long long origin)
    void partition_by_bits(const unsigned int* values, long count, unsigned int bits, unsigned int* out, long set_at,
                           long clear_at)
    void spin_pause()
    void assume(bint fact)
    void prefetch(const void* address)

ctypedef fused real:
    float
    double

ctypedef fused vec:
    vf
    vd

ctypedef fused number:
    vf
    vd
    double
