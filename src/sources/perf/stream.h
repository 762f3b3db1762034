/* stream.h: the records of many rings, merged into the order in which things happened. */
#ifndef SOURCES_PERF_STREAM_H
#define SOURCES_PERF_STREAM_H

#include "sources/perf/ring.h"

enum {
    THREAD_IDS = 1 << 22, /* the kernel's PID_MAX_LIMIT */
    IDS_PER_CHUNK = 4096,
    THREAD_NAME_SIZE = 16,
};

struct record {
    uint64_t time;
    uint32_t arrival;    /* orders those of one time */
    uint32_t tag;        /* its ring's */
    uint16_t type, misc; /* PERF_RECORD_SWITCH, _FORK, _EXIT, _COMM or _READ */
    uint32_t pid, tid;   /* of the thread that it is about; both below THREAD_IDS */
    union {
        uint32_t creator;
        char name[THREAD_NAME_SIZE];
        struct {
            uint64_t count, running_ns;
        };
    };
};

struct stream_ring {
    struct ring ring;
    uint32_t tag;
    bool holds_counts; /* only PERF_RECORD_READ, whose reader knows how many are due */
    bool was_full;
};

struct stream {
    struct arena arena;
    LIST_OF(struct stream_ring) rings;
    LIST_OF(struct record) records; /* of the last drain */
    int epoll_fd;                   /* readable when a ring is filling up */
    uint64_t drained_ns;            /* every record from before this time has been taken */
    uint64_t losses;                /* grows when records are lost, other than counts */
};

/* The largest ring of which `rings` fit in `all_bytes`, from `least` to `most`. */
size_t stream_ring_bytes(size_t rings, size_t all_bytes, size_t least, size_t most);
/* That size after some halvings, but a page at the least. */
size_t stream_shrink_ring(size_t bytes, unsigned halvings);
/* Makes an event write records that a stream can read, into a ring of that size. */
void stream_prepare_attr(struct perf_event_attr *attr, size_t ring_bytes);

/* These two give false with errno set. */
bool stream_open(struct stream *stream, bool is_guest);
bool stream_add_ring(struct stream *stream, int fd, size_t bytes, struct stream_ring like, bool wakes);
/* Makes the stream readable whenever the other is. Gives false with errno set. */
bool stream_wake_with(struct stream *stream, const struct stream *other);
void stream_drain(struct stream *stream);
void stream_unmap_counts(struct stream *stream);
void stream_close(struct stream *stream, bool in_own_process);

/* A number for each thread id, zero at first. */
struct id_table {
    uint32_t *chunks[THREAD_IDS / IDS_PER_CHUNK];
};

/* Gives NULL when memory runs out. */
static inline uint32_t *id_table_at(struct id_table *table, struct arena *arena, uint32_t id)
{
    uint32_t **chunk = &table->chunks[id % THREAD_IDS / IDS_PER_CHUNK];

    if (!*chunk)
        *chunk = ARENA_NEW(arena, uint32_t, IDS_PER_CHUNK);
    return *chunk ? &(*chunk)[id % IDS_PER_CHUNK] : NULL;
}

#endif
