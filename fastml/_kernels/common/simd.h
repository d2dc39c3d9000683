/* Vectors as wide as the instruction set that this file is compiled for, and the operations that C lacks.
 *
 * `vf` holds floats and `vd` doubles; + - * / work on both. Each operation is a _Generic macro over them,
 * and over `double` where a formula is shared with scalar code. Intrinsics appear nowhere else.
 * Defining VECTOR_BYTES gives that width on any processor, through portable loops.
 */
#ifndef FASTML_SIMD_H
#define FASTML_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* A tile's sums stay in registers only if its loops are inlined with their constant bounds. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#define OPERATION static CYTHON_INLINE

#if defined(VECTOR_BYTES)
#elif defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86(operation) _mm512_##operation
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(operation) _mm256_##operation
#elif defined(__SSE2__)
#define VECTOR_BYTES 16
#define X86(operation) _mm_##operation
#elif defined(__aarch64__)
#define VECTOR_BYTES 16
#define NEON
#if defined(__ARM_FEATURE_DOTPROD)
#define NEON_DOTPROD
#endif
#else
#define VECTOR_BYTES 16
#endif

/* immintrin.h takes a second to parse, so the baseline does without it. */
#if defined(X86) && VECTOR_BYTES > 16
#include <immintrin.h>
#elif defined(X86)
#include <emmintrin.h>
#elif defined(NEON)
#include <arm_neon.h>
#endif

#if VECTOR_BYTES == 64 || defined(NEON)
enum { TILE_ROWS = 6, TILE_VECTORS = 4 }; /* 24 sums in 32 registers */
#elif VECTOR_BYTES == 32
enum { TILE_ROWS = 6, TILE_VECTORS = 2 }; /* 12 sums in 16 registers */
#else
enum { TILE_ROWS = 4, TILE_VECTORS = 2 }; /* two-operand instructions need more spare registers */
#endif

enum {
    FLOAT_LANES = VECTOR_BYTES / 4,
    DOUBLE_LANES = VECTOR_BYTES / 8,
    FLOAT_PANEL = TILE_VECTORS * FLOAT_LANES,
    DOUBLE_PANEL = TILE_VECTORS * DOUBLE_LANES,
    TILE_SIZE = TILE_ROWS * TILE_VECTORS,
    NARROW_ROWS = 8 /* a tile one vector wide needs this many sums to hide their latency */
};

typedef float vf __attribute__((vector_size(VECTOR_BYTES)));
typedef double vd __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float half_vf __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef float four_floats __attribute__((vector_size(16)));
typedef double four_doubles __attribute__((vector_size(32)));

#define EACH_LANE(v) for (int lane = 0; lane < (int)(sizeof(v) / sizeof((v)[0])); lane++)
#define FOR_VECTOR(name, v) _Generic((v), vf: name##_f, vd: name##_d)
#define FOR_NUMBER(name, v) _Generic((v), vf: name##_f, vd: name##_d, double: name##_s)

/* ---- The same on every processor ---- */

/* A splat uses no arithmetic, which could change the bits of four bytes held in a float. */
#define TWICE(...) __VA_ARGS__, __VA_ARGS__
#if VECTOR_BYTES == 64
#define COPIES_d(x) TWICE(TWICE(TWICE(x)))
#elif VECTOR_BYTES == 32
#define COPIES_d(x) TWICE(TWICE(x))
#else
#define COPIES_d(x) TWICE(x)
#endif
#define COPIES_f(x) TWICE(COPIES_d(x))

#define COMMON_OPERATIONS(s, real, vec, mask, sign_bit)                                                    \
    OPERATION vec vload_##s(const real *p) { vec v; memcpy(&v, p, sizeof v); return v; }                   \
    OPERATION void vstore_##s(real *p, vec v) { memcpy(p, &v, sizeof v); }                                 \
    OPERATION vec vsplat_##s(real x) { return (vec){COPIES_##s(x)}; }                                      \
    OPERATION vec vfill_##s(vec like, double x) { return vsplat_##s((real)x); }                            \
    OPERATION vec vabs_##s(vec v) { return (vec)((mask)v & ~sign_bit); }                                   \
    OPERATION vec vunequal_##s(vec a, vec b) { return (vec)((mask)(a != b) & (mask)vsplat_##s(1)); }       \
    OPERATION real vlane_##s(vec v, int lane) { return v[lane]; }
COMMON_OPERATIONS(f, float, vf, vi32, INT32_MIN)
COMMON_OPERATIONS(d, double, vd, vi64, INT64_MIN)

OPERATION double vfill_s(double like, double x) { return x; }
OPERATION double vabs_s(double x) { return fabs(x); }
OPERATION double vunequal_s(double a, double b) { return a != b; }
OPERATION double vmax_s(double a, double b) { return a > b ? a : b; }
OPERATION double vmin_s(double a, double b) { return a < b ? a : b; }
OPERATION double vsqrt_s(double x) { return sqrt(x); }
OPERATION double vpow_s(double x, double p) { return pow(x, p); }
OPERATION vd vpow_d(vd v, double p) { EACH_LANE(v) v[lane] = pow(v[lane], p); return v; }

/* v, with the fallback's lane wherever it is NaN. */
OPERATION vd vnumber_or(vd v, vd fallback) { return (vd)(((vi64)v & (v == v)) | ((vi64)fallback & (v != v))); }

/* A positive normal v is vmantissa(v) * 2^vexponent(v), with the mantissa between sqrt(1/2) and sqrt(2). */
OPERATION vi32 exponent_bits(vf v) { return ((vi32)v - 0x3f3504f3) & (int32_t)0xff800000; }
OPERATION vf vexponent(vf v) { return __builtin_convertvector(exponent_bits(v) >> 23, vf); }
OPERATION vf vmantissa(vf v) { return (vf)((vi32)v - exponent_bits(v)); }
/* The nearest whole number, for |v| < 2^22. */
OPERATION vf vround(vf v) { return (v + 0x1.8p23f) - 0x1.8p23f; }
/* 2^v, for whole v from -126 to 127. */
OPERATION vf vexp2_whole(vf v) { return (vf)((__builtin_convertvector(v, vi32) + 127) << 23); }
/* The same in float64, for whole v from -1022 to 1023. */
OPERATION vd vpower_of_two(vd v) { return (vd)((vi64)(v + (0x1.8p52 + 1023)) << 52); }

/* ---- One instruction on some processors ---- */

#if defined(X86)
#define NATIVE_OPERATIONS(s, vec, x86, neon)                                                               \
    OPERATION vec vmax_##s(vec a, vec b) { return X86(max_##x86)(a, b); }                                  \
    OPERATION vec vmin_##s(vec a, vec b) { return X86(min_##x86)(a, b); }                                  \
    OPERATION vec vsqrt_##s(vec v) { return X86(sqrt_##x86)(v); }
#elif defined(NEON)
#define NATIVE_OPERATIONS(s, vec, x86, neon)                                                               \
    OPERATION vec vmax_##s(vec a, vec b) { return vmaxq_##neon(a, b); }                                    \
    OPERATION vec vmin_##s(vec a, vec b) { return vminq_##neon(a, b); }                                    \
    OPERATION vec vsqrt_##s(vec v) { return vsqrtq_##neon(v); }
#else
#define NATIVE_OPERATIONS(s, vec, x86, neon)                                                               \
    OPERATION vec vmax_##s(vec a, vec b) { EACH_LANE(a) a[lane] = vmax_s(a[lane], b[lane]); return a; }    \
    OPERATION vec vmin_##s(vec a, vec b) { EACH_LANE(a) a[lane] = vmin_s(a[lane], b[lane]); return a; }    \
    OPERATION vec vsqrt_##s(vec v) { EACH_LANE(v) v[lane] = sqrt(v[lane]); return v; }
#endif
NATIVE_OPERATIONS(f, vf, ps, f32)
NATIVE_OPERATIONS(d, vd, pd, f64)

#if defined(X86) && VECTOR_BYTES > 16
OPERATION vf vmuladd_f(vf a, vf b, vf c) { return X86(fmadd_ps)(a, b, c); }
OPERATION vd vmuladd_d(vd a, vd b, vd c) { return X86(fmadd_pd)(a, b, c); }
#elif defined(NEON)
OPERATION vf vmuladd_f(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
OPERATION vd vmuladd_d(vd a, vd b, vd c) { return vfmaq_f64(c, a, b); }
#else
OPERATION vf vmuladd_f(vf a, vf b, vf c) { return a * b + c; }
OPERATION vd vmuladd_d(vd a, vd b, vd c) { return a * b + c; }
#endif

#if defined(X86) && VECTOR_BYTES == 64
OPERATION unsigned vat_most_f(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
OPERATION unsigned vat_most_d(vd a, vd b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
#elif defined(X86)
OPERATION unsigned vat_most_f(vf a, vf b) { return X86(movemask_ps)((vf)(a <= b)); }
OPERATION unsigned vat_most_d(vd a, vd b) { return X86(movemask_pd)((vd)(a <= b)); }
#elif defined(NEON)
OPERATION unsigned vat_most_f(vf a, vf b) { return vaddvq_u32(vcleq_f32(a, b) & (uint32x4_t){1, 2, 4, 8}); }
OPERATION unsigned vat_most_d(vd a, vd b) { return vaddvq_u64(vcleq_f64(a, b) & (uint64x2_t){1, 2}); }
#else
#define LANE_BITS unsigned bits = 0; EACH_LANE(a) bits |= (unsigned)(a[lane] <= b[lane]) << lane; return bits;
OPERATION unsigned vat_most_f(vf a, vf b) { LANE_BITS }
OPERATION unsigned vat_most_d(vd a, vd b) { LANE_BITS }
#endif

/* The least lane, for a vector without NaN. */
OPERATION float vleast(vf v) {
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_reduce_min_ps(v);
#elif defined(X86)
#if VECTOR_BYTES == 32
    __m128 four = _mm_min_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
#else
    __m128 four = v;
#endif
    __m128 two = _mm_min_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_min_ss(two, _mm_shuffle_ps(two, two, 1)));
#elif defined(NEON)
    return vminvq_f32(v);
#else
    float least = v[0];
    EACH_LANE(v) least = v[lane] < least ? v[lane] : least;
    return least;
#endif
}

/* The sum of the lanes, by halves. */
OPERATION double vsum(vd v) {
    typedef double pair __attribute__((vector_size(16)));
    pair total = {v[0], v[1]};
#if VECTOR_BYTES == 32
    total += (pair){v[2], v[3]};
#elif VECTOR_BYTES == 64
    total = (total + (pair){v[4], v[5]}) + ((pair){v[2], v[3]} + (pair){v[6], v[7]});
#endif
    return total[0] + total[1];
}

OPERATION float vsum_floats(vf v) {
    four_floats parts[VECTOR_BYTES / 16];
    memcpy(parts, &v, sizeof v);
    for (int i = 1; i < VECTOR_BYTES / 16; i++) parts[0] += parts[i];
    parts[0] += (four_floats){parts[0][2], parts[0][3], parts[0][2], parts[0][3]};
    return parts[0][0] + parts[0][1];
}

/* Lane by lane, a < b ? then : otherwise. */
OPERATION vf vif_less_f(vf a, vf b, vf then, vf otherwise) {
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
#else
    return (vf)(((vi32)then & (a < b)) | ((vi32)otherwise & ~(a < b)));
#endif
}
OPERATION vd vif_less_d(vd a, vd b, vd then, vd otherwise) {
    return (vd)(((vi64)then & (a < b)) | ((vi64)otherwise & ~(a < b)));
}

/* `bits` without the bits of `cleared`, in the lanes where a <= b is false, or where a and b share a bit. */
#if defined(X86) && VECTOR_BYTES == 64
OPERATION vd vclear_unless_at_most(vd bits, vd cleared, vd a, vd b) {
    return _mm512_mask_andnot_pd(bits, _mm512_cmp_pd_mask(b, a, _CMP_NGE_UQ), cleared, bits);
}
OPERATION vd vclear_if_shared(vd bits, vd cleared, vd a, vd b) {
    return _mm512_mask_andnot_pd(bits, _mm512_test_epi64_mask((__m512i)b, (__m512i)a), cleared, bits);
}
#else
OPERATION vd vclear_unless_at_most(vd bits, vd cleared, vd a, vd b) {
    return (vd)((vi64)bits & ((vi64)(a <= b) | ~(vi64)cleared));
}
OPERATION vd vclear_if_shared(vd bits, vd cleared, vd a, vd b) {
    return (vd)((vi64)bits & ((vi64)(((vi64)a & (vi64)b) == 0) | ~(vi64)cleared));
}
#endif

/* Adds term to each lane of total whose bit is set. Bits beyond the lanes are ignored. */
OPERATION vd vadd_where(vd total, unsigned bits, vd term) {
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_mask_add_pd(total, bits, total, term);
#else
    vi64 own;
    EACH_LANE(own) own[lane] = 1 << lane;
    return total + (vd)((vi64)term & ((own & bits) == own));
#endif
}

/* Stores DOUBLE_LANES floats. */
OPERATION void vstore_floats(float *p, vd v) {
    half_vf narrow = __builtin_convertvector(v, half_vf);
    memcpy(p, &narrow, sizeof narrow);
}

/* DOUBLE_LANES floats, as doubles. */
OPERATION vd vwiden_f(const float *p) {
    half_vf v;
    memcpy(&v, p, sizeof v);
#if defined(X86) && VECTOR_BYTES > 16
    return X86(cvtps_pd)(v); /* GCC 12 splits the generic conversion in two */
#else
    return __builtin_convertvector(v, vd);
#endif
}

/* ---- Whole numbers. They travel in a vf, so that one tile serves floats and bytes. ---- */

OPERATION vf vfrom_whole(vf v) { return __builtin_convertvector((vi32)v, vf); }

/* vdot_bytes adds four products to each 32-bit lane. Each is of a level v below DOT_LEVELS, mirrored to the byte
 * DOT_MIRROR - v, and another level. x86 takes the mirrored byte as signed, and NEON as unsigned.
 * A lane is one int32 sum or, twice as quick on x86 without VNNI, LANE_SUMS int16 sums that wrap around.
 * vadd_sums adds such lanes, and vjoin_sums turns each into one int32.
 * vsum_gaps adds eight |a - b| to each 64-bit lane, which NEON keeps as two 32-bit sums. vinterleave merges two such
 * totals into int32 lanes. vlargest_gaps keeps each byte's largest |a - b|, for bytes below 128. */
typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(VECTOR_BYTES)));
#if VECTOR_BYTES > 16 || defined(NEON_DOTPROD)
enum { HAS_BYTE_TILES = 1 };
#else
enum { HAS_BYTE_TILES = 0 }; /* no instruction multiplies bytes and sums them */
#endif

#if defined(X86) && VECTOR_BYTES > 16
typedef __typeof__(X86(set1_epi8)(0)) x86_whole;
#define WHOLE(operation, a, b) ((vf)X86(operation)((x86_whole)(a), (x86_whole)(b)))
/* With the intrinsic, GCC 12 copies every total in and out of another register. */
#define IN_PLACE(instruction, total, term) __asm__(instruction " %1, %0, %0" : "+v"(total) : "v"(term))
OPERATION vf vmin_whole(vf a, vf b) { return WHOLE(min_epi32, a, b); }
OPERATION vf vmax_whole(vf a, vf b) { return WHOLE(max_epi32, a, b); }
OPERATION vf vmax_bytes(vf a, vf b) { IN_PLACE("vpmaxub", a, b); return a; }
OPERATION vf vlargest_gaps(vf total, vf a, vf b) {
    return vmax_bytes(total, (vf)X86(abs_epi8)((x86_whole)WHOLE(sub_epi8, a, b)));
}
OPERATION vd vsum_gaps(vd total, vd a, vd b) { IN_PLACE("vpaddq", total, WHOLE(sad_epu8, a, b)); return total; }
#elif defined(NEON_DOTPROD)
OPERATION vf vmin_whole(vf a, vf b) { return (vf)vminq_s32((int32x4_t)a, (int32x4_t)b); }
OPERATION vf vmax_whole(vf a, vf b) { return (vf)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }
OPERATION vf vmax_bytes(vf a, vf b) { return (vf)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b); }
OPERATION vf vlargest_gaps(vf total, vf a, vf b) {
    return vmax_bytes(total, (vf)vabdq_u8((uint8x16_t)a, (uint8x16_t)b));
}
OPERATION vd vsum_gaps(vd total, vd a, vd b) {
    return (vd)vdotq_u32((uint32x4_t)total, vabdq_u8((uint8x16_t)a, (uint8x16_t)b), vdupq_n_u8(1));
}
#else
OPERATION vf vmin_whole(vf a, vf b) {
    vi32 is_less = (vi32)a < (vi32)b;
    return (vf)(((vi32)a & is_less) | ((vi32)b & ~is_less));
}
OPERATION vf vmax_whole(vf a, vf b) { return (vf)((vi32)a ^ (vi32)b ^ (vi32)vmin_whole(a, b)); }
OPERATION vf vmax_bytes(vf a, vf b) {
    vu8 is_less = (vu8)((vu8)a < (vu8)b);
    return (vf)(((vu8)b & is_less) | ((vu8)a & ~is_less));
}
OPERATION vu8 byte_gaps(vu8 a, vu8 b) {
    vu8 larger = (vu8)vmax_bytes((vf)a, (vf)b);
    return (larger - a) + (larger - b);
}
OPERATION vf vlargest_gaps(vf total, vf a, vf b) { return vmax_bytes(total, (vf)byte_gaps((vu8)a, (vu8)b)); }
OPERATION vd vsum_gaps(vd total, vd a, vd b) {
    vi64 sums = (vi64)total, gaps = (vi64)byte_gaps((vu8)a, (vu8)b);
    for (int shift = 0; shift < 64; shift += 8) sums += gaps >> shift & 255;
    return (vd)sums;
}
#endif

#if defined(X86) && VECTOR_BYTES > 16 && !defined(__AVX512VNNI__)
enum { DOT_LEVELS = 128, DOT_MIRROR = 63, LANE_SUMS = 2 }; /* two products must fit an int16 */
OPERATION vf vdot_bytes(vf total, vf mirrored, vf levels) {
    IN_PLACE("vpaddw", total, WHOLE(maddubs_epi16, levels, mirrored));
    return total;
}
OPERATION vf vadd_sums(vf a, vf b) { return (vf)((vu16)a + (vu16)b); }
OPERATION vf vjoin_sums(vf v) { return WHOLE(madd_epi16, v, X86(set1_epi16)(1)); }
#else
enum { DOT_LEVELS = 256, LANE_SUMS = 1 };
#if defined(NEON_DOTPROD)
enum { DOT_MIRROR = 255 };
#else
enum { DOT_MIRROR = 127 };
#endif
OPERATION vf vdot_bytes(vf total, vf mirrored, vf levels) {
#if defined(X86) && VECTOR_BYTES > 16
    __asm__("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(levels), "v"(mirrored));
    return total;
#elif defined(NEON_DOTPROD)
    return (vf)vdotq_u32((uint32x4_t)total, (uint8x16_t)levels, (uint8x16_t)mirrored);
#else
    vi32 sums = (vi32)total;
    for (int shift = 0; shift < 32; shift += 8)
        sums += ((((vi32)mirrored >> shift & 255) ^ 128) - 128) * ((vi32)levels >> shift & 255);
    return (vf)sums;
#endif
}
OPERATION vf vadd_sums(vf a, vf b) { return (vf)((vi32)a + (vi32)b); }
OPERATION vf vjoin_sums(vf v) { return v; }
#endif

/* A lane may hold a pair of int16 values. vdot_pairs adds both of their products to an int32 sum, which wraps around. */
#if defined(NEON)
enum { HAS_PAIR_TILES = 0 }; /* it would take twice the instructions of floats */
#else
enum { HAS_PAIR_TILES = 1 };
#endif
OPERATION vf vto_whole(vf v) { return (vf)__builtin_convertvector(v, vi32); }
OPERATION vf vpack_pairs(vf low, vf high) { return (vf)(((vu32)vto_whole(low) & 0xffff) | (vu32)vto_whole(high) << 16); }
OPERATION vf vdot_pairs(vf total, vf a, vf b) {
#if defined(X86) && defined(__AVX512VNNI__)
    __asm__("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
    return total;
#elif defined(X86) && VECTOR_BYTES > 16
    IN_PLACE("vpaddd", total, WHOLE(madd_epi16, a, b));
    return total;
#elif defined(X86)
    return (vf)_mm_add_epi32((__m128i)total, _mm_madd_epi16((__m128i)a, (__m128i)b));
#else
    vi32 low = ((vi32)((vu32)a << 16) >> 16) * ((vi32)((vu32)b << 16) >> 16);
    return (vf)((vu32)total + (vu32)low + (vu32)(((vi32)a >> 16) * ((vi32)b >> 16)));
#endif
}
/* The bits of v, with those of the tag wherever the mask has one. */
OPERATION vf vtag(vf v, vf mask, vf tag) { return (vf)(((vu32)v & ~(vu32)mask) | ((vu32)tag & (vu32)mask)); }
OPERATION vf vsplat_whole(int32_t x) { return (vf)(vi32){COPIES_f(x)}; }

OPERATION vf vadd_whole(vf a, vf b) { return (vf)((vi32)a + (vi32)b); }
/* Adds 1 to each lane of total where a < b. */
OPERATION vf vcount_less(vf total, vf a, vf b) {
#if defined(X86) && VECTOR_BYTES == 64
    __mmask16 is_less = _mm512_cmplt_epi32_mask((x86_whole)a, (x86_whole)b);
    return (vf)_mm512_mask_sub_epi32((x86_whole)total, is_less, (x86_whole)total, _mm512_set1_epi32(-1));
#else
    return (vf)((vi32)total - ((vi32)a < (vi32)b));
#endif
}
/* Returns one bit for each lane where a <= b. */
OPERATION unsigned vat_most_whole(vf a, vf b) {
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_cmple_epi32_mask((x86_whole)a, (x86_whole)b);
#else
    return vat_most_f((vf){0}, vfrom_whole((vf)((vi32)a > (vi32)b)));
#endif
}
/* Adds term to each lane of total where a <= b. */
OPERATION vf vadd_if_at_most(vf total, vf a, vf b, vf term) {
#if defined(X86) && VECTOR_BYTES == 64
    __mmask16 is_added = _mm512_cmpge_epi32_mask((x86_whole)b, (x86_whole)a);
    __asm__("vpaddd %2, %0, %0%{%1%}" : "+v"(total) : "Yk"(is_added), "v"(term)); /* see IN_PLACE */
    return total;
#else
    return (vf)((vi32)total + ((vi32)term & ~((vi32)a > (vi32)b)));
#endif
}
OPERATION vf vinterleave(vd even, vd odd) {
#if defined(NEON_DOTPROD)
    return (vf)(vtrn1q_u32((uint32x4_t)even, (uint32x4_t)odd) + vtrn2q_u32((uint32x4_t)even, (uint32x4_t)odd));
#else
    return (vf)((vi64)even | (vi64)odd << 32);
#endif
}
OPERATION vf vlargest_byte(vf v) {
    v = vmax_bytes(v, (vf)((vu32)v << 16));
    return (vf)((vu32)vmax_bytes(v, (vf)((vu32)v << 8)) >> 24);
}

/* One bit for each lane in which a and b share no bit. */
OPERATION unsigned vdisjoint(vf a, vf b) {
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_testn_epi32_mask((x86_whole)a, (x86_whole)b);
#elif defined(X86)
    return X86(movemask_ps)((vf)(((vi32)a & (vi32)b) == 0));
#else
    return ~vat_most_f((vf){0}, vfrom_whole((vf)(((vi32)a & (vi32)b) == 0))) & ((1u << FLOAT_LANES) - 1);
#endif
}

/* The entries of a table of a few pairs of vectors, at the lowest byte of each lane of `index`. */
OPERATION vf vlookup(const float *table, int n_pairs, vf index) {
    vi32 at = (vi32)index & 255;
#if defined(X86) && VECTOR_BYTES == 64
    vf found = _mm512_permutex2var_ps(vload_f(table), (x86_whole)index, vload_f(table + 16));
    for (int i = 32; i < 32 * n_pairs; i += 32)
        found = _mm512_mask_mov_ps(found, _mm512_cmpge_epi32_mask((x86_whole)at, _mm512_set1_epi32(i)),
                                   _mm512_permutex2var_ps(vload_f(table + i), (x86_whole)at, vload_f(table + i + 16)));
#elif defined(X86) && VECTOR_BYTES == 32
    vf found = _mm256_permutevar8x32_ps(vload_f(table), (x86_whole)index);
    for (int i = 8; i < 16 * n_pairs; i += 8)
        found = _mm256_blendv_ps(found, _mm256_permutevar8x32_ps(vload_f(table + i), (x86_whole)at), (vf)(at > i - 1));
#else
    vf found;
    EACH_LANE(found) found[lane] = table[at[lane]];
#endif
    return found;
}

/* A lane may hold two bfloat16 values, each the upper half of a float. */
OPERATION vf veven_halves(vf v) { return (vf)((vu32)v << 16); }
OPERATION vf vodd_halves(vf v) { return (vf)((vu32)v & 0xffff0000); }

/* Copies those of sixteen values whose bits are set, in order, and may write anything over the rest of sixteen places.
 * `to` may overlap `from`, if it does not come after it. */
#if defined(X86) && VECTOR_BYTES == 64
OPERATION void compress_1(uint8_t *to, const uint8_t *from, unsigned bits) {
    __m512i wide = _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
    _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8(_mm512_maskz_compress_epi32(bits, wide)));
}
OPERATION void compress_4(int32_t *to, const int32_t *from, unsigned bits) {
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi32(bits, _mm512_loadu_si512(from)));
}
OPERATION void compress_8(int64_t *to, const int64_t *from, unsigned bits) {
    __m512i first = _mm512_loadu_si512(from), second = _mm512_loadu_si512(from + 8);
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi64(bits, first));
    _mm512_storeu_si512(to + __builtin_popcount(bits & 255), _mm512_maskz_compress_epi64(bits >> 8, second));
}
OPERATION void compress_d(double *to, const double *from, unsigned bits) {
    compress_8((int64_t *)to, (const int64_t *)from, bits); /* whose loads and stores may alias any type */
}
#else
#define COMPRESS(size, type)                                                                               \
    OPERATION void compress_##size(type *to, const type *from, unsigned bits) {                            \
        for (int i = 0; i < 16; i++) *to = from[i], to += bits >> i & 1;                                   \
    }
COMPRESS(1, uint8_t)
COMPRESS(4, int32_t)
COMPRESS(8, int64_t)
COMPRESS(d, double)
#endif
#define compress_sixteen(to, from, bits) \
    _Generic(*(to), uint8_t: compress_1, int32_t: compress_4, int64_t: compress_8, double: compress_d)(to, from, bits)

/* ---- Four rows' next four values, as four columns `stride` apart ---- */

OPERATION four_floats load_four_f(const float *p) { four_floats v; memcpy(&v, p, sizeof v); return v; }
OPERATION four_doubles load_four_d(const double *p) { four_doubles v; memcpy(&v, p, sizeof v); return v; }
#if defined(X86) && VECTOR_BYTES > 16
#define WIDEN_FOUR(p) _mm256_cvtps_pd(load_four_f(p))
#else
#define WIDEN_FOUR(p) __builtin_convertvector(load_four_f(p), four_doubles)
#endif
#if defined(__clang__)
#define SHUFFLE __builtin_shufflevector
#else
typedef int32_t four_int32 __attribute__((vector_size(16)));
typedef int64_t four_int64 __attribute__((vector_size(32)));
#define SHUFFLE(a, b, ...) \
    __builtin_shuffle(a, b, _Generic((a)[0], float: (four_int32){__VA_ARGS__}, double: (four_int64){__VA_ARGS__}))
#endif
/* Two rounds of the shuffles that are single instructions for each type. */
#define PAIRS_f(a, b, i) SHUFFLE(a, b, 2 * i, 2 * i + 4, 2 * i + 1, 2 * i + 5)
#define PAIRS_d(a, b, i) SHUFFLE(a, b, i, i + 4, i + 2, i + 6)
#define HALVES(a, b, i) SHUFFLE(a, b, 2 * i, 2 * i + 1, 2 * i + 4, 2 * i + 5)
#define TRANSPOSE(name, from, to, load, pairs, second, third)                                              \
    OPERATION void name(const from *w, const from *x, const from *y, const from *z, to *out, long stride) { \
        four_##to##s a = load(w), b = load(x), c = load(y), d = load(z);                                   \
        four_##to##s ab0 = pairs(a, b, 0), ab1 = pairs(a, b, 1), cd0 = pairs(c, d, 0), cd1 = pairs(c, d, 1); \
        four_##to##s p = HALVES(ab0, cd0, 0), q = HALVES(ab0, cd0, 1);                                     \
        four_##to##s r = HALVES(ab1, cd1, 0), s = HALVES(ab1, cd1, 1);                                     \
        memcpy(out, &p, sizeof p);                                                                         \
        memcpy(out + stride, &second, sizeof p);                                                           \
        memcpy(out + 2 * stride, &third, sizeof p);                                                        \
        memcpy(out + 3 * stride, &s, sizeof p);                                                            \
    }
TRANSPOSE(transpose_floats, float, float, load_four_f, PAIRS_f, q, r)
TRANSPOSE(transpose_four_f, float, double, WIDEN_FOUR, PAIRS_d, r, q)
TRANSPOSE(transpose_four_d, double, double, load_four_d, PAIRS_d, r, q)

/* Adds the sum of each of four vectors' lanes to one of four values, in a third of the shuffles of four `vsum`s. */
OPERATION void vadd_four_sums(double *out, const vd *v) {
#if VECTOR_BYTES == 16
    for (int i = 0; i < 4; i++) out[i] += vsum(v[i]);
#else
    four_doubles f[4], halves[VECTOR_BYTES / 32];
    for (int i = 0; i < 4; i++) {
        memcpy(halves, v + i, sizeof halves);
        f[i] = VECTOR_BYTES == 32 ? halves[0] : halves[0] + halves[VECTOR_BYTES / 64];
    }
    four_doubles ab = PAIRS_d(f[0], f[1], 0) + PAIRS_d(f[0], f[1], 1);
    four_doubles cd = PAIRS_d(f[2], f[3], 0) + PAIRS_d(f[2], f[3], 1);
    four_doubles sums = load_four_d(out) + (HALVES(ab, cd, 0) + HALVES(ab, cd, 1));
    memcpy(out, &sums, sizeof sums);
#endif
}

/* v, kept in a register. GCC would load it again for each use, and Zen 4 loads only one 512-bit vector a cycle. */
OPERATION vd vheld(vd v) {
#if defined(X86) && VECTOR_BYTES == 64
    __asm__("" : "+v"(v));
#endif
    return v;
}

/* ---- Sums in fixed point ---- */

/* Adds two adjacent integers to two others, in one instruction. */
OPERATION void add_pair(void *total, const void *term) {
    uint64_t __attribute__((vector_size(16))) a, b;
    memcpy(&a, total, sizeof a);
    memcpy(&b, term, sizeof b);
    a += b;
    memcpy(total, &a, sizeof a);
}

/* DOUBLE_LANES integers less an origin, each rounded to the nearest double. */
OPERATION vd vwhole_minus(const int64_t *p, int64_t origin) {
    typedef uint64_t vu64 __attribute__((vector_size(VECTOR_BYTES)));
    vu64 values;
    memcpy(&values, p, sizeof values);
    vi64 v = (vi64)(values - (uint64_t)origin); /* lanes past the caller's count hold anything, and may wrap around */
#if defined(X86) && VECTOR_BYTES < 64
    /* There is no instruction. Each half is exact as the low bits of a double, so only their sum rounds. */
    vd high = (vd)((vu64)v >> 32 ^ 0x4530000080000000), low = (vd)((v & 0xffffffff) | 0x4330000000000000);
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#else
    return __builtin_convertvector(v, vd);
#endif
}

/* Copies up to 16 values in order: those whose bit is set to `out + set_at`, and the others to `out + clear_at`. */
OPERATION void partition_by_bits(const uint32_t *values, long count, unsigned bits, uint32_t *out, long set_at,
                                 long clear_at) {
#if defined(X86) && VECTOR_BYTES == 64
    __m512i v = _mm512_maskz_loadu_epi32((1u << count) - 1, values);
    int n_set = __builtin_popcount(bits);
    _mm512_mask_storeu_epi32(out + set_at, (1u << n_set) - 1, _mm512_mask_compress_epi32(v, bits, v));
    _mm512_mask_storeu_epi32(out + clear_at, (1u << (count - n_set)) - 1, _mm512_mask_compress_epi32(v, ~bits, v));
#else
    for (long i = 0; i < count; i++) {
        long bit = bits >> i & 1;
        out[clear_at + i + ((set_at - clear_at - i) & -bit)] = values[i];
        set_at += bit;
        clear_at -= bit;
    }
#endif
}

/* Tells the processor that this thread is waiting for another. */
OPERATION void spin_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* ---- What the kernels call ---- */

#define vload(p) _Generic(*(p), float: vload_f, double: vload_d)(p)
#define vload_doubles(p) _Generic(*(p), float: vwiden_f, double: vload_d)(p)
#define vstore(p, v) FOR_VECTOR(vstore, v)(p, v)
#define vsplat(x) _Generic((x), float: vsplat_f, double: vsplat_d)(x)
#define vfill(like, x) FOR_NUMBER(vfill, like)(like, x)
#define vlane(v, lane) FOR_VECTOR(vlane, v)(v, lane)
#define assume(fact) ((fact) ? (void)0 : __builtin_unreachable())
/* Into the L2 cache, which takes more requests at once than L1: shuffled SGD ran 1.6 times as fast on Zen 4. */
#define prefetch(address) __builtin_prefetch(address, 0, 2)
#define vdivide(a, b) ((a) / (b))
#define vabs(v) FOR_NUMBER(vabs, v)(v)
#define vmax(a, b) FOR_NUMBER(vmax, a)(a, b)
#define vmin(a, b) FOR_NUMBER(vmin, a)(a, b)
#define vsqrt(v) FOR_NUMBER(vsqrt, v)(v)
#define vunequal(a, b) FOR_NUMBER(vunequal, a)(a, b)
#define vpow(v, p) _Generic((v), vd: vpow_d, double: vpow_s)(v, p)
#define vmuladd(a, b, c) FOR_VECTOR(vmuladd, a)(a, b, c)
#define vif_less(a, b, then, otherwise) FOR_VECTOR(vif_less, a)(a, b, then, otherwise)
#define transpose_four(w, ...) _Generic(*(w), float: transpose_four_f, double: transpose_four_d)(w, __VA_ARGS__)
#define vat_most(a, b) FOR_VECTOR(vat_most, a)(a, b)

#endif
