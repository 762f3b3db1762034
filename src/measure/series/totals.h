/* totals.h: what ticks come to: a counter's sum and a gauge's mean, over the ticks that had a number. */
#ifndef MEASURE_SERIES_TOTALS_H
#define MEASURE_SERIES_TOTALS_H

#include "model/recording.h"

struct tick_totals {
    struct tick_total *at; /* for each amount */
    size_t count;
};

/* Gives false when memory runs out. */
bool tick_totals_prepare(struct tick_totals *totals, size_t amount_count, struct arena *arena);
/* Only the channels that are named here are added up. */
void tick_totals_include(struct tick_totals *totals, const struct recorded_channel *channel,
                         const struct metric *counter);
void tick_totals_clear(struct tick_totals *totals);
void tick_totals_add(struct tick_totals *totals, const struct tick *tick, bool is_first);
/* Leaves the other channels' amounts alone. */
void tick_totals_write(const struct tick_totals *totals, struct amount *amounts);

/* Whether a number is missing only because a change needs two readings that differ. */
bool is_awaiting_change(struct condition condition);

#endif
