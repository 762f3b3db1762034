/* pmc.h: reading a hardware counter in user space. */
#ifndef SOURCES_PERF_PMC_H
#define SOURCES_PERF_PMC_H

#include <stdint.h>

#if defined(__x86_64__) || defined(__i386__)

enum {
    PMC_IS_READABLE = 1,
    PMC_REQUEST_BITS = 0
};

static inline uint64_t pmc_read(uint32_t counter)
{
    uint32_t low, high;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter) : "memory");
    return (uint64_t)high << 32 | low;
}

#elif defined(__aarch64__)

enum {
    PMC_IS_READABLE = 1,
    PMC_REQUEST_BITS = 2 /* in config1 */
};

/* The register is part of the instruction, so each counter needs its own. */
#define PMC_CASE(n)                                                                                                    \
    case n:                                                                                                            \
        __asm__ volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(value) : : "memory");                                     \
        break;
/* clang-format off */
#define PMC_CASES_OF_TEN(tens)                                                                                         \
    PMC_CASE(tens##0) PMC_CASE(tens##1) PMC_CASE(tens##2) PMC_CASE(tens##3) PMC_CASE(tens##4)                          \
    PMC_CASE(tens##5) PMC_CASE(tens##6) PMC_CASE(tens##7) PMC_CASE(tens##8) PMC_CASE(tens##9)
/* clang-format on */

static inline uint64_t pmc_read(uint32_t counter)
{
    uint64_t value = 0;

    switch (counter) {
        PMC_CASES_OF_TEN()
        PMC_CASES_OF_TEN(1)
        PMC_CASES_OF_TEN(2)
        PMC_CASE(30)
    case 31:
        __asm__ volatile("mrs %0, pmccntr_el0" : "=r"(value) : : "memory");
        break;
    default: /* 32: the fixed instruction counter of Armv9.4, PMICNTR_EL0 */
        __asm__ volatile("mrs %0, s3_3_c9_c4_0" : "=r"(value) : : "memory");
        break;
    }
    return value;
}

#else

enum {
    PMC_IS_READABLE = 0,
    PMC_REQUEST_BITS = 0
};

static inline uint64_t pmc_read(uint32_t counter)
{
    (void)counter;
    return 0;
}

#endif
#endif
