/* ring.h: an event's control page, and the ring of records behind it. */
#ifndef SOURCES_PERF_RING_H
#define SOURCES_PERF_RING_H

#include "sources/perf/perf.h"

struct ring {
    volatile struct perf_event_mmap_page *page; /* NULL if not mapped */
    size_t data_size;
};

/* `data_pages` is 0 or a power of two. A ring that is not writable overwrites its oldest records, and never fills. */
bool ring_map(struct ring *ring, int fd, size_t data_pages, bool writable);
/* Only in the process that mapped it: a forked child does not have the mapping, and may have put another there. */
void ring_unmap(struct ring *ring);

/* How many bytes have ever been written. */
static inline uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Copies whole 8-byte words from the position `at`, which only grows. */
void ring_copy(const struct ring *ring, uint64_t at, void *into, size_t size);

#endif
