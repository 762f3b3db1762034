/* context.h: struct hwtally. */
#ifndef MEASURE_CONTEXT_H
#define MEASURE_CONTEXT_H

#include <stdatomic.h>

#include "catalog/catalog.h"

struct hwtally {
    pthread_mutex_t lock; /* over the catalog, the host's arena, and the sources but for their passes */
    struct host host;
    struct catalog catalog;

    void (*log)(void *log_data, const char *line);
    void *log_data;
    _Atomic unsigned last_query_id, active_queries; /* kept up only for the log */
};

/* hwtally_open with a choice of sources, which ends with NULL. */
int context_open(const struct hwtally_options *given, const struct source *const *sources, struct hwtally **result,
                 struct hwtally_error *error);

/* The error for an argument that must not be NULL. */
#define FAIL_NULL(error, function)                                                                                     \
    FAIL(error, HWTALLY_ERROR_INVALID, "See hwtally.h for what it takes.", "%s was given a NULL argument", function)

#endif
