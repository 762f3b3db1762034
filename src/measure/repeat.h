/* repeat.h: the values of several runs of one query, as means and their spread. */
#ifndef MEASURE_REPEAT_H
#define MEASURE_REPEAT_H

#include "model/results.h"

/* Zero it, and set the arena. */
struct repeats {
    struct arena *arena;
    struct repeated_value *rows;
    size_t row_count;
    unsigned runs;
};

/* Every run has the same rows. Gives false when memory runs out. */
bool repeats_add(struct repeats *repeats, const struct hwtally_value *values, size_t count);
/* Fills the results' values and runs. After several runs each row is the mean, followed by its min, max and stddev. */
bool repeats_finish(const struct repeats *repeats, struct results *results);

#endif
