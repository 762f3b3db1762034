/* folding.h: what breakdown.c, which makes each metric's rows, shares with picks.c and spread.c. */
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
    struct map picked; /* by group and name */

    const struct item *item;
    struct index_range sheets_in_hand, groups_in_hand; /* all of them, unless the item names a rank */
    /* What the item's inputs allow. */
    bool is_of_ranks, is_of_threads, needs_threads, needs_calls, has_counters;
    bool spans_run; /* the row in hand lasts as long as its ranks did, though it is made of their threads */
};

/* The item over those members, with `own` of what each has outside the regions within it. */
struct hwtally_value folding_evaluate(struct folding *folding, struct member_range members, bool own,
                                      struct hwtally_value blank);
void folding_add(struct folding *folding, struct hwtally_value value);
bool folding_has_row_in(const struct folding *folding, const struct scope_group *group);
/* The plain row and its statistics. `row` is how far the request's own rows have been gone through. */
void folding_add_group(struct folding *folding, const struct scope_group *group, const char *name, size_t *row);
/* The rows of CPUs or GPUs. */
void folding_add_spots(struct folding *folding, size_t *row);
void folding_add_without_number(struct folding *folding, struct condition condition);

/* picks.c: the level of the groups that a place picks from; 0 if it picks none. */
unsigned picks_level(const struct place *place);
/* Adds the item's rows, and gives whether an earlier item had already given some of them. */
bool picks_add(struct folding *folding, size_t *row);

/* spread.c: adds how the value is spread over calls, threads and ranks. */
void spread_add(struct folding *folding, const struct scope_group *group, struct member_range members,
                const struct hwtally_value *plain);

#endif
