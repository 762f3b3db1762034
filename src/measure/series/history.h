/* history.h: the latest samples, up to a limit, at a quarter of their size. */
#ifndef MEASURE_SERIES_HISTORY_H
#define MEASURE_SERIES_HISTORY_H

#include "model/value.h"

/* Set `width` and `limit` in a zeroed one. */
struct history {
    size_t width; /* values in a sample */
    uint64_t limit;
    char *records; /* a ring */
    size_t oldest, count, capacity;
};

/* When memory runs out, the history just stops growing. */
void history_add(struct history *history, const struct hwtally_sample *sample);
bool history_copy(struct history *copy, const struct history *history);
/* From the oldest, 0, on. `values` has each row's metric, unit and scope already, and is filled in. */
struct hwtally_sample history_at(const struct history *history, size_t index, struct hwtally_value *values);
void history_free(struct history *history);

#endif
