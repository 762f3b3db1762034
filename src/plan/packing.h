/* packing.h: passes under construction, and the rules for what a pass may hold. */
#ifndef PLAN_PACKING_H
#define PLAN_PACKING_H

#include "base/map.h"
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
    struct index_list asked;       /* pools */
    struct index_list in_question; /* counters of one of them */
    struct {
        const struct metric **at;
        size_t count, capacity;
    } question;
    struct map answers; /* by the counters asked about, so that a source hears each question once */
    size_t work;        /* grows with the time spent */
    bool out_of_memory;
};

/* Adds all the counters to a pass, or none. `pass` may be one past the last, which makes a new one. With `keep` false
 * it only says whether they would fit. */
bool packing_add(struct packing *packing, uint32_t pass, const struct index_list *counters, bool keep);

/* A point that a packing can go back to, as long as only that pass has changed since. */
struct packing_mark {
    uint32_t pass;
    size_t pass_count, held_count, undo_count;
};

struct packing_mark packing_mark(const struct packing *packing, uint32_t pass);
void packing_go_back(struct packing *packing, struct packing_mark mark);
/* Whether the pass holds every one of the counters. */
bool packing_holds(const struct packing *packing, uint32_t pass, const struct index_list *counters);
/* Whether the pass has no slot left in the pool that the counter needs, as far as its slots are published. */
bool packing_is_full(const struct packing *packing, uint32_t pass, const struct demand *demand);
/* Empties it, in time that follows what it held. */
void packing_clear(struct packing *packing);
void packing_free(struct packing *packing);

enum verdict {
    VERDICT_FITS,
    VERDICT_IMPOSSIBLE,
    VERDICT_UNKNOWN
};

/* Tries every way to put each parcel whole into one of `most_passes`, until the packing's work reaches `work_limit`.
 * If they fit, the packing holds them, and `pass_of` says where. */
enum verdict packing_exhaust(struct packing *packing, const struct index_list *parcels, size_t count,
                             size_t most_passes, size_t work_limit, uint32_t *pass_of);

int compare_indices(const void *a, const void *b);

/* No legal plan for these counters has fewer passes. Gives 0 when memory runs out. */
size_t plan_lower_bound(const struct demands *demands, const bool *is_used, struct arena *arena);

#endif
