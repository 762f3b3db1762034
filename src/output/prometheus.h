/* prometheus.h: metrics as families of series, and those in Prometheus's text format, version 0.0.4. */
#ifndef OUTPUT_PROMETHEUS_H
#define OUTPUT_PROMETHEUS_H

#include <stdio.h>

#include "base/map.h"
#include "model/value.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct prometheus_metric {
    const char *name, *unit, *description;
    bool is_counter; /* it never falls */
};

/* One metric on one CPU, one GPU or the whole machine. Its owner keeps the last three fields up to date. */
struct prometheus_series {
    const char *metric, *mode;
    const struct hwtally_scope *scope;
    struct condition condition;
    long double number; /* in the metric's own unit; wide enough for a 64-bit count */
    uint64_t gaps;      /* samples that a running total leaves out */
};

/* Set `arena` in a zeroed page, which borrows all texts and scopes. */
struct prometheus_page {
    struct arena *arena;
    LIST_OF(struct prometheus_family *) families;
    struct map by_name, by_metric;
    const struct hwtally_device *gpus; /* by number; those that have a series are described */
    size_t gpu_count;

    uint64_t samples, missed_ticks;
    double interval_seconds, age_seconds;
    struct condition overall; /* if not ok, it stands for that of every series */
};

/* A metric is added once for each of its scopes. Gives NULL when memory runs out. */
struct prometheus_series *prometheus_add(struct prometheus_page *page, const struct prometheus_metric *metric,
                                         const struct hwtally_scope *scope);
void prometheus_write(const struct prometheus_page *page, FILE *file);

/* prometheus_name.c: a name that follows Prometheus's conventions, or NULL when memory runs out. Two metrics may get
 * the same; an `attempt` above 0 gives another. */
const char *prometheus_name(const struct prometheus_metric *metric, unsigned attempt, struct arena *arena);

#endif
