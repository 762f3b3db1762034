/* percentile.h: the 95th percentile of any number of samples, in 16 KiB. Up to 2,048 it is exact. Past that they go
 * into a histogram whose bins widen as the samples spread, each by the same ratio, and the answer is a bin. */
#ifndef MEASURE_SERIES_PERCENTILE_H
#define MEASURE_SERIES_PERCENTILE_H

#include <stdint.h>

enum {
    PERCENTILE_ROOM = 2048
};

/* Zeroed, it is empty. */
struct percentile {
    uint64_t count;
    uint64_t zeros, negatives;    /* which have no bins */
    uint64_t least_key, most_key; /* of the positive samples; 0 without any */
    uint64_t first_bin;           /* a key's bin is (key >> shift) - first_bin */
    unsigned shift;
    union {
        double samples[PERCENTILE_ROOM];
        uint64_t bins[PERCENTILE_ROOM];
    };
};

void percentile_add(struct percentile *percentile, double sample);
/* By nearest rank. The answer lies from *low to *high. There must be a sample. */
void percentile_find(struct percentile *percentile, double *low, double *high);

#endif
