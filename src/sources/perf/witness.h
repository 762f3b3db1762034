/* witness.h: telling that a guest's descriptors are still its own. A program may close every descriptor, and the
 * numbers then go to its own files, or to another thread's counters. Those must be neither read nor closed. */
#ifndef SOURCES_PERF_WITNESS_H
#define SOURCES_PERF_WITNESS_H

#include <sys/ioctl.h>

#include "sources/perf/perf.h"

/* One event that stands for all of a pass's descriptors. A zeroed one always holds. */
struct witness {
    int fd;
    uint64_t id; /* which the kernel never gives twice */
};

static inline struct witness witness_of(int fd)
{
    struct witness witness = {fd, 0};

    ioctl(fd, PERF_EVENT_IOC_ID, &witness.id);
    return witness;
}

static inline bool witness_holds(struct witness witness)
{
    return !witness.id || witness_of(witness.fd).id == witness.id;
}

#endif
