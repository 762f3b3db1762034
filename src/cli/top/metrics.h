/* metrics.h: the samples of the metrics that the user asked for. */
#ifndef CLI_TOP_METRICS_H
#define CLI_TOP_METRICS_H

#include "cli/top/figure.h"
#include "output/terminal.h"

struct metric_line {
    const char *label, *unit;
    bool is_counter;
    struct figure figure;
    struct quantity quantity; /* if it has a number */
    double rate;              /* of a counter, a second */
    struct trail history;     /* a counter's is of its rate, so that a late sample is no spike */
};

struct metric_lines {
    struct arena sample_arena; /* the reasons */
    struct metric_line *at;    /* one for each of the query's rows */
    size_t count;
    double time;
};

/* Gives false when memory runs out. */
bool metric_lines_prepare(struct metric_lines *lines, const struct hwtally_query *query, struct arena *arena);
/* A query's on_sample. */
void metric_lines_take_sample(void *data, const struct hwtally_sample *sample);

#endif
