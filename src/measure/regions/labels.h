/* labels.h: finding the labels that a program has given its threads.
 *
 * Under a command they are in the run folder's file `labels`. Any other process keeps them in a memfd, which whoever
 * may measure the process may open through /proc. Either is a list of these records. */
#ifndef MEASURE_REGIONS_LABELS_H
#define MEASURE_REGIONS_LABELS_H

#include <sys/types.h>

#include "base/arena.h"
#include "model/label.h"

struct label_record {
    int32_t pid, tid;
    uint64_t time_ns;
    char label[LABEL_SIZE];
};

struct labels {
    struct label_record *at; /* by thread id, and then by time */
    size_t count, capacity;
};

/* The process's memfd, or -1 if it has labelled nothing yet. A `pid` of 0 is the caller. */
int labels_open(pid_t pid);
/* Adds what the file holds; with -1, nothing. Gives false when memory runs out. */
bool labels_read(struct labels *labels, int fd, struct arena *arena);
/* The last label that the thread was given between those times, either of which may be 0 for any; or NULL. */
const char *labels_find(const struct labels *labels, pid_t tid, uint64_t from_ns, uint64_t until_ns);

#endif
