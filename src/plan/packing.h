/* packing.h: passes under construction, and the rules for what a pass may hold. */
#ifndef PLAN_PACKING_H
#define PLAN_PACKING_H

#include "plan/plan.h"

/* A counter, with whatever it competes for given a small number. 0 is "none". */
struct demand {
    const struct metric *counter;
    uint32_t position; /* in the problem */
    uint32_t device, block, pool, stage, staged_event, exclusion;
    uint32_t stage_all; /* the number of its device's stage "all" */
    bool is_free;       /* it can go anywhere */
};

/* The problem's counters in order of identity. From here on a counter is its place in that order. */
struct demands {
    const struct plan_problem *problem;
    struct demand *at;
    size_t count;
    uint32_t *rank_of; /* by position in the problem */
    uint32_t id_count; /* every small number is below this */
};

bool demands_make(const struct plan_problem *problem, struct arena *arena, struct demands *demands);

struct packing {
    const struct demands *demands;
    struct arena arena;
    LIST_OF(struct index_list) passes;
    struct tally *tallies; /* a hash table of how much of what each pass holds */
    size_t tally_count, tally_room;
    LIST_OF(struct tally) undo;
    struct index_list asked;
    struct {
        const struct metric **at;
        size_t count, capacity;
    } question;
    size_t work; /* grows with the time spent */
    bool out_of_memory;
};

/* Adds all the counters to a pass, or none. `pass` may be one past the last, which makes a new one. With `keep` false
 * it only says whether they would fit. */
bool packing_add(struct packing *packing, uint32_t pass, const struct index_list *counters, bool keep);
/* Empties it, and keeps its memory. */
void packing_clear(struct packing *packing);
void packing_free(struct packing *packing);

/* No legal plan for these counters has fewer passes. Gives 0 when memory runs out. */
size_t plan_lower_bound(const struct demands *demands, const bool *is_used, struct arena *arena);

#endif
