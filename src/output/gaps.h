/* gaps.h: a series of bare numbers cannot say why a cell is empty, partial or estimated, so that is said beside it. */
#ifndef OUTPUT_GAPS_H
#define OUTPUT_GAPS_H

#include "output/output.h"

/* Of one column; zeroed at first. */
struct gap {
    const char *name; /* NULL for that of its values */
    unsigned noted;   /* a bit for each status */
};

/* For a value that is not ok. */
void gap_note(struct series_memory *series, struct gap *gap, const struct hwtally_sample *sample,
              const struct hwtally_value *value);
/* A warning for each cause. One with the status ok is about no column. */
void gaps_write(FILE *file, const struct series_memory *series);

#endif
