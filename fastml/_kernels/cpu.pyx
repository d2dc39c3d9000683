"""What this processor and its operating system can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    /* These built-ins also check that the operating system saves the wide registers. */
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define RUNS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))
    #define RUNS_AVX512 (RUNS_AVX2 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    #define RUNS_VNNI (RUNS_AVX512 && HAS("avx512vnni"))
    """
    bint RUNS_AVX2, RUNS_AVX512, RUNS_VNNI


def supported_levels():
    runs = {"baseline": True, "avx2": RUNS_AVX2, "avx512": RUNS_AVX512, "avx512vnni": RUNS_VNNI}
    return [level for level in runs if runs[level]]
