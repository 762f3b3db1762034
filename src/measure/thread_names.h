/* thread_names.h: listing what thread#* and worker-thread#* stand for in a running process. */
#ifndef MEASURE_THREAD_NAMES_H
#define MEASURE_THREAD_NAMES_H

#include "catalog/expand.h"

/* Replaces each selection that picks threads by one for each that the options' process has now, under its label if it
 * has one; or when they are folded, by one for each kind. */
int thread_names_expand(struct host *host, const struct hwtally_list_options *options, struct arena *arena,
                        struct selection_list *selections, struct hwtally_error *error);

#endif
