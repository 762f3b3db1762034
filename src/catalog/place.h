/* place.h: what the scope of a long form pins a metric to. */
#ifndef CATALOG_PLACE_H
#define CATALOG_PLACE_H

#include "catalog/catalog.h"
#include "model/name.h"

enum {
    EVERY_ONE = -1
};

/* A zeroed place is the whole run. */
struct place {
    enum layout layout; /* LAYOUT_CPUS or LAYOUT_GPUS for the one with `id` */
    int id;
    bool has_rank, has_process;
    int rank, process;       /* the process may be EVERY_ONE */
    const char *thread_kind; /* "thread", or the kind of a label; NULL for no thread */
    int thread;              /* or EVERY_ONE */
    struct condition absent; /* not ok if there is nothing to measure there */
};

static inline bool place_is_within_program(const struct place *place)
{
    return place->has_process || place->thread_kind;
}

struct place_visitor {
    /* `name` has the place's numbers for its wildcards, but for processes and threads, which only a run can tell. */
    int (*visit)(struct place_visitor *visitor, struct long_name name, struct place place);
};

int place_expand(struct catalog *catalog, const struct long_name *name, struct place_visitor *visitor,
                 struct hwtally_error *error);

/* The long form with that number for `KIND#*`; NULL when memory runs out. */
const char *place_fill_in(const char *name, const char *kind, int number, struct arena *arena);

#endif
