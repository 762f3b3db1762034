/* measurement.h: what `stat` and `record` share: the target, running it, and writing what comes of it. */
#ifndef CLI_MEASUREMENT_H
#define CLI_MEASUREMENT_H

#include "cli/cli.h"

struct measurement_plan {
    enum verb verb;
    const char *default_metrics;
    uint64_t runs;
    bool shows_samples; /* in a table */
    /* With the flags, the period and the limits that are the verb's own. */
    struct hwtally_query_options options;
};

/* Gives the exit status. */
int measurement_run(struct arguments *arguments, const struct measurement_plan *plan);

#endif
