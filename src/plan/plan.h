/* plan.h: packs counters into the fewest passes that the hardware allows. docs/planner.md states the rules. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include <stdint.h>

#include "model/metric.h"

struct index_list {
    uint32_t *at;
    size_t count, capacity;
};

struct plan_problem {
    const struct metric *const *counters; /* each hardware event once */
    size_t counter_count;
    /* The inputs of each metric, as distinct positions in `counters`. They share a pass if they can. */
    const struct index_list *bundles;
    size_t bundle_count;
    /* The first of these counters that has room in every pass is added to them all, if there are several. */
    struct index_list references;
    /* Asked about counters of one block whose slots are not published. */
    bool (*fits)(void *data, const struct metric *const *counters, size_t count);
    void *data;
};

#define NO_REFERENCE UINT32_MAX

struct plan {
    struct index_list *passes; /* the counters of each, in order of their identities */
    size_t pass_count;
    size_t lower_bound;
    uint32_t **pass_of; /* for each bundle, the pass in which to read each of its counters */
    bool *is_split;     /* for each bundle */
    uint32_t reference;
};

/* The plan depends on what is asked for, never on its order. */
int plan_make(const struct plan_problem *problem, struct arena *arena, struct plan *plan, struct hwtally_error *error);

#endif
