/* The most that one core can do: each inner step from registers, and a read of memory. Each returns its work. */
#include <stddef.h>

#include "simd.h"

#define STEPS 20000000L
#define REPEAT(name, type, step, pairs_per_step)                                           \
    double name(const void *data, size_t n_bytes, void *sink) {                            \
        type a, b, totals[TILE_SIZE] = {0};                                                \
        memcpy(&a, data, sizeof a), memcpy(&b, data, sizeof b);                            \
        for (long i = 0; i < STEPS; i++)                                                   \
            _Pragma("GCC unroll 24") for (int t = 0; t < TILE_SIZE; t++) {                 \
                __asm__ volatile("" : "+" REGISTER(a)); /* so that no step can be shared */ \
                totals[t] = step;                                                          \
            }                                                                              \
        _Pragma("GCC unroll 24") for (int t = 0; t < TILE_SIZE; t++) ((volatile type *)sink)[t] = totals[t]; \
        return (double)STEPS * TILE_SIZE * (pairs_per_step);                               \
    }
#ifdef __aarch64__
#define REGISTER "w"
#else
#define REGISTER "v"
#endif

REPEAT(float32_products, vf, vmuladd(a, b, totals[t]), FLOAT_LANES)
REPEAT(float64_products, vd, vmuladd(a, b, totals[t]), DOUBLE_LANES)
REPEAT(byte_products, vf, vdot_bytes(totals[t], a, b), VECTOR_BYTES)
REPEAT(byte_gap_sums, vd, vsum_gaps(totals[t], a, b), VECTOR_BYTES)
REPEAT(byte_largest_gaps, vf, vlargest_gaps(totals[t], a, b), VECTOR_BYTES)

double memory_reads(const void *data, size_t n_bytes, void *sink) {
    const int64_t *words = data;
    int64_t total = 0;
    for (size_t i = 0, half = n_bytes / 16; i < half; i++) total += words[i] ^ words[half + i];
    memcpy(sink, &total, sizeof total);
    return n_bytes;
}
