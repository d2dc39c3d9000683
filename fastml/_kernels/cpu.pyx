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

    #if defined(__aarch64__) && defined(__APPLE__)
    #include <sys/sysctl.h>
    static int runs_dotprod(void) {
        int is_present = 0;
        size_t size = sizeof is_present;
        return sysctlbyname("hw.optional.arm.FEAT_DotProd", &is_present, &size, NULL, 0) == 0 && is_present;
    }
    #elif defined(__aarch64__) && defined(__linux__)
    #include <sys/auxv.h>
    static int runs_dotprod(void) { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
    #else
    static int runs_dotprod(void) { return 0; }
    #endif
    """
    bint RUNS_AVX2, RUNS_AVX512, RUNS_VNNI
    bint runs_dotprod()


def supported_levels():
    runs = {
        "baseline": True, "avx2": RUNS_AVX2, "avx512": RUNS_AVX512, "avx512vnni": RUNS_VNNI, "dotprod": runs_dotprod(),
    }
    return [level for level in runs if runs[level]]
