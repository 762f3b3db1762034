/* request.h: a query's metrics, compiled, planned, and bound to the readings of its passes. */
#ifndef MEASURE_REQUEST_H
#define MEASURE_REQUEST_H

#include "catalog/compile.h"
#include "catalog/expand.h"
#include "plan/plan.h"

/* A hardware event that some metric needs, and what its source can do with it. */
struct request_counter {
    const struct metric *metric;
    struct offer offer;
};

/* Where one input of a formula is read. */
struct binding {
    const struct input *input;
    uint32_t counter; /* in the request; unused for a length */
    uint32_t pass;
    size_t first; /* reading */
    unsigned instances;
    enum layout layout;
};

#define ANY_PASS UINT32_MAX

struct item {
    struct selection selection;
    struct compiled compiled;
    struct condition condition; /* what is known before it runs; with no number, it is in no pass */
    struct binding *bindings;   /* one for each input */
    struct index_list counters; /* distinct */
    uint32_t pass;              /* whose duration it uses */
};

enum {
    ALL_CPUS = -1
};

struct row {
    const struct item *item;
    int cpu_index;                      /* in host_cpus(), or ALL_CPUS */
    const struct metric *plain_counter; /* set if the value is just the change in one reading of it */
    struct hwtally_value blank;         /* all that is known before it runs */
};

/* One source's share of a pass. */
struct leg {
    const struct source_instance *source;
    LIST_OF(struct channel) channels;
    void *open; /* the source's pass, while it is open */
};

struct pass {
    LIST_OF(struct leg) legs;
    struct binding reference;
};

struct request {
    struct catalog *catalog;
    const struct target *target;
    struct arena *arena;

    LIST_OF(struct item) items;
    LIST_OF(struct request_counter) counters;
    struct map counter_positions; /* by identity */
    LIST_OF(struct row) rows;

    struct pass *passes;
    size_t pass_count, reading_count;
    const struct metric *reference; /* counted in every pass; or NULL */
    bool is_multiplexed, uses_totals;
    struct hwtally_plan plan;
};

/* Set `catalog`, `target` and `arena` in a zeroed request first. Call under the context's lock. */
int request_make(struct request *request, const char *metrics, const char *per, struct hwtally_error *error);

/* What the counter's source offers. A counter of a catalog file has no source, and is offline. */
struct offer request_offer(const struct metric *counter, const struct target *target, bool try_it);
struct condition request_offline_condition(struct host *host, const struct metric *counter);
/* Finds or adds the counter. */
int request_add_counter(struct request *request, const struct metric *metric, uint32_t *position,
                        struct hwtally_error *error);

/* schedule.c: plans the items that can be measured, and fills `passes`, `plan` and the bindings. */
int request_schedule(struct request *request, struct hwtally_error *error);

#endif
