#include "measure/series/percentile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The bits of a positive double rise with it, and about as its logarithm does. */
union key {
    double sample;
    uint64_t bits;
};

/* Centres the keys so far in half of the bins, so that a steady drift moves them seldom. */
static void make_room(struct percentile *percentile)
{
    uint64_t bins[PERCENTILE_ROOM] = {0};
    unsigned shift = percentile->shift;

    while ((percentile->most_key >> shift) - (percentile->least_key >> shift) >= PERCENTILE_ROOM / 2)
        shift++;
    uint64_t least = percentile->least_key >> shift;
    uint64_t first = least > PERCENTILE_ROOM / 4 ? least - PERCENTILE_ROOM / 4 : 0;
    for (size_t i = 0; i < PERCENTILE_ROOM; i++)
        if (percentile->bins[i])
            bins[((percentile->first_bin + i) >> (shift - percentile->shift)) - first] += percentile->bins[i];
    memcpy(percentile->bins, bins, sizeof bins);
    percentile->first_bin = first;
    percentile->shift = shift;
}

static void add_to_bins(struct percentile *percentile, double sample)
{
    uint64_t key = (union key){.sample = sample}.bits;

    if (sample <= 0) {
        ++*(sample == 0 ? &percentile->zeros : &percentile->negatives);
        return;
    }
    if (!percentile->least_key || key < percentile->least_key)
        percentile->least_key = key;
    if (key > percentile->most_key)
        percentile->most_key = key;
    if ((key >> percentile->shift) - percentile->first_bin >= PERCENTILE_ROOM)
        make_room(percentile);
    percentile->bins[(key >> percentile->shift) - percentile->first_bin]++;
}

__attribute__((noinline)) static void turn_into_bins(struct percentile *percentile)
{
    double samples[PERCENTILE_ROOM];

    memcpy(samples, percentile->samples, sizeof samples);
    memset(percentile->bins, 0, sizeof percentile->bins);
    for (size_t i = 0; i < PERCENTILE_ROOM; i++)
        add_to_bins(percentile, samples[i]);
}

void percentile_add(struct percentile *percentile, double sample)
{
    if (percentile->count == PERCENTILE_ROOM)
        turn_into_bins(percentile);
    if (percentile->count < PERCENTILE_ROOM)
        percentile->samples[percentile->count] = sample;
    else
        add_to_bins(percentile, sample);
    percentile->count++;
}

static int compare_samples(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

void percentile_find(struct percentile *percentile, double *low, double *high)
{
    uint64_t rank = (95 * percentile->count + 99) / 100, seen = percentile->negatives + percentile->zeros;
    size_t bin = 0;

    if (percentile->count <= PERCENTILE_ROOM) {
        qsort(percentile->samples, percentile->count, sizeof(double), compare_samples);
        *low = *high = percentile->samples[rank - 1];
        return;
    }
    *low = rank <= percentile->negatives ? -INFINITY : 0;
    *high = 0;
    if (rank <= seen)
        return;
    while ((seen += percentile->bins[bin]) < rank)
        bin++;
    uint64_t first = (percentile->first_bin + bin) << percentile->shift;
    *low = (union key){.bits = first}.sample;
    *high = (union key){.bits = first + ((UINT64_C(1) << percentile->shift) - 1)}.sample;
}
