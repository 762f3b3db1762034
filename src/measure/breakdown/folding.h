/* folding.h: what breakdown.c, which picks each metric's rows, shares with spread.c, which adds their statistics. */
#ifndef MEASURE_BREAKDOWN_FOLDING_H
#define MEASURE_BREAKDOWN_FOLDING_H

#include "measure/breakdown/groups.h"

struct folding {
    const struct breakdown_request *request;
    struct sheets sheets;
    struct scope_groups groups;
    struct evaluator evaluator;
    struct part *parts;
    struct arena scratch, *kept;
    struct value_list *values;
    bool is_out_of_memory;

    const struct item *item;
    /* What the item's inputs allow. */
    bool is_of_ranks, is_of_threads, needs_threads, needs_calls, has_counters;
    bool spans_run; /* the row in hand lasts as long as its ranks did, though it is made of their threads */
};

/* The item over those members, with `own` of what each has outside the regions within it. */
struct hwtally_value folding_evaluate(struct folding *folding, struct member_range members, bool own,
                                      struct hwtally_value blank);
void folding_add(struct folding *folding, struct hwtally_value value);

/* spread.c: adds how the value is spread over calls, threads and ranks. */
void spread_add(struct folding *folding, const struct scope_group *group, struct member_range members,
                const struct hwtally_value *plain);

#endif
