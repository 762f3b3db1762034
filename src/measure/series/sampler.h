/* sampler.h: the ticks of an active query, on absolute deadlines. */
#ifndef MEASURE_SERIES_SAMPLER_H
#define MEASURE_SERIES_SAMPLER_H

#include "measure/series/samples.h"
#include "measure/series/totals.h"

struct hwtally_query;

struct sampler {
    bool is_running; /* in the active pass */
    bool is_tended;  /* somebody waits on that pass, and takes its ticks */
    uint64_t first_ns, next_ns;
    uint64_t deadline; /* the number of the last that had a tick */
    uint64_t ticks;    /* of this pass */
    /* Ticks that have been read and not yet worked out, each with its readings in `now`. */
    struct tick *waiting;
    size_t waiting_count, waiting_room;
    struct reading *before, *now;
    struct amount *amounts;
    struct tick_totals since_begin, since_lap;
    struct samples samples;
};

/* For a query whose recording has a period. Gives false when memory runs out. */
bool sampler_prepare(struct hwtally_query *query);

/* The first tick is made from the readings of begin, and the last from those of end. */
void sampler_start(struct hwtally_query *query);
void sampler_finish(struct hwtally_query *query);

/* Gives false, without a tick, if one of the query's limits says that the pass must end now. */
bool sampler_tend(struct hwtally_query *query, uint64_t now_ns);
uint64_t sampler_next_ns(const struct hwtally_query *query);
/* A tick that is on no deadline, from readings that were just taken; with NULL it takes them. */
void sampler_tick_now(struct hwtally_query *query, const struct reading *readings, uint64_t now_ns);

#endif
