#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "sources/perf/access.h"
#include "sources/perf/switches.h"

enum {
    RING_BYTES = 256 << 10,    /* 5,000 switches */
    ALL_RINGS_BYTES = 4 << 20, /* rings count as locked memory, of which 8 MiB is usual */
    SMALLEST_RING_BYTES = 16 << 10,
    LARGEST_RECORD = 64,
    THREAD_IDS = 1 << 22, /* the kernel's PID_MAX_LIMIT */
    IDS_PER_CHUNK = 4096,
};

/* Every record ends with this. */
struct record_tail {
    uint32_t pid, tid;
    uint64_t time;
};

struct sighting {
    uint64_t time;
    uint32_t tid;
    uint32_t ring; /* from 1; 0 when the thread has ended */
};

struct switch_trace {
    struct arena arena;
    LIST_OF(int) fds;
    LIST_OF(struct ring) rings;
    bool *was_full; /* for each ring */
    int epoll_fd;
    LIST_OF(struct sighting) sightings;
    uint32_t *last_ring[THREAD_IDS / IDS_PER_CHUNK]; /* by thread id */
    struct switch_counts counts;
};

static bool add_ring(struct switch_trace *trace, int fd, size_t bytes)
{
    size_t pages = bytes / (size_t)sysconf(_SC_PAGESIZE);
    struct epoll_event interest = {.events = EPOLLIN | EPOLLET}; /* an event whose task has ended stays readable */
    struct ring ring;

    for (pages = pages ? pages : 1; !ring_map(&ring, fd, pages, true); pages /= 2)
        if (pages == 1)
            return false;
    if (LIST_PUSH(&trace->arena, &trace->rings, ring))
        return epoll_ctl(trace->epoll_fd, EPOLL_CTL_ADD, fd, &interest) == 0;
    ring_unmap(&ring);
    errno = ENOMEM;
    return false;
}

static bool open_on_cpu(struct switch_trace *trace, struct perf_event_attr *attr, int cpu, const pid_t *tasks,
                        size_t task_count, size_t ring_bytes)
{
    int ring_fd = -1;

    for (size_t i = 0; i < task_count; i++) {
        int fd = event_open(attr, tasks[i], cpu, -1);
        if (fd < 0 && errno == ESRCH)
            continue;
        if (fd < 0)
            return false;
        if (!LIST_PUSH(&trace->arena, &trace->fds, fd)) {
            close(fd);
            errno = ENOMEM;
            return false;
        }
        if (ring_fd < 0 ? !add_ring(trace, fd, ring_bytes) : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) != 0)
            return false;
        ring_fd = ring_fd < 0 ? fd : ring_fd;
    }
    return true;
}

struct switch_trace *switch_trace_open(const struct cpu_list *cpus, const pid_t *tasks, size_t task_count, bool at_exec)
{
    struct switch_trace *trace = calloc(1, sizeof *trace);
    struct perf_event_attr attr = event_dummy_attr();
    size_t ring_bytes = RING_BYTES;

    if (!trace)
        return NULL;
    while (ring_bytes > SMALLEST_RING_BYTES && ring_bytes * cpus->count > ALL_RINGS_BYTES)
        ring_bytes /= 2;
    attr.context_switch = attr.task = attr.inherit = attr.sample_id_all = attr.use_clockid = attr.watermark = 1;
    attr.disabled = attr.enable_on_exec = at_exec;
    attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    attr.clockid = CLOCK_MONOTONIC;
    attr.wakeup_watermark = (uint32_t)ring_bytes / 4;

    errno = ENOENT;
    trace->epoll_fd = cpus->count ? epoll_create1(EPOLL_CLOEXEC) : -1;
    trace->was_full = ARENA_NEW(&trace->arena, bool, cpus->count);
    bool opened = trace->epoll_fd >= 0 && trace->was_full;
    for (size_t i = 0; opened && i < cpus->count; i++)
        opened = open_on_cpu(trace, &attr, cpus->at[i], tasks, task_count, ring_bytes);
    if (opened)
        return trace;
    int cause = errno;
    switch_trace_close(trace, true);
    errno = cause;
    return NULL;
}

int switch_trace_fd(const struct switch_trace *trace)
{
    return trace->epoll_fd;
}

uint64_t switch_trace_time_followed(const struct switch_trace *trace)
{
    struct {
        uint64_t count, enabled_ns;
    } values;

    return trace->fds.count && read(trace->fds.at[0], &values, sizeof values) == sizeof values ? values.enabled_ns : 0;
}

/* Takes the records from before `until_ns`. Whatever a thread did before those is in some ring by now. */
static void drain_ring(struct switch_trace *trace, uint32_t index, uint64_t until_ns)
{
    const struct ring *ring = &trace->rings.at[index];
    uint64_t head = ring_head(ring), at = ring->page->data_tail;
    /* The kernel tells of a loss only with its next record, which may never come, or come in another span. */
    bool is_full = head - at + LARGEST_RECORD > ring->data_size, has_lost = is_full;

    while (at < head) {
        struct perf_event_header header;
        struct record_tail tail;
        ring_copy(ring, at, &header, sizeof header);
        ring_copy(ring, at + header.size - sizeof tail, &tail, sizeof tail);
        if (header.size < sizeof header + sizeof tail || tail.time >= until_ns)
            break;
        at += header.size;
        bool is_switch = header.type == PERF_RECORD_SWITCH;
        has_lost |= header.type == PERF_RECORD_LOST && !trace->was_full[index];
        trace->was_full[index] = false;
        trace->counts.switches += is_switch && header.misc & PERF_RECORD_MISC_SWITCH_OUT;
        struct sighting sighting = {tail.time, tail.tid, is_switch ? index + 1 : 0};
        if ((is_switch || header.type == PERF_RECORD_EXIT) && tail.tid < THREAD_IDS)
            trace->counts.migration_losses += !LIST_PUSH(&trace->arena, &trace->sightings, sighting);
    }
    __atomic_store_n(&ring->page->data_tail, at, __ATOMIC_RELEASE);
    trace->was_full[index] |= is_full;
    trace->counts.switch_losses += has_lost;
    trace->counts.migration_losses += has_lost;
}

static int compare_times(const void *a, const void *b)
{
    const struct sighting *x = a, *y = b;

    return (x->time > y->time) - (x->time < y->time);
}

static void count_migrations(struct switch_trace *trace)
{
    if (trace->sightings.count)
        qsort(trace->sightings.at, trace->sightings.count, sizeof *trace->sightings.at, compare_times);
    for (size_t i = 0; i < trace->sightings.count; i++) {
        const struct sighting *sighting = &trace->sightings.at[i];
        uint32_t **chunk = &trace->last_ring[sighting->tid / IDS_PER_CHUNK];
        if (!*chunk && !(*chunk = calloc(IDS_PER_CHUNK, sizeof **chunk))) {
            trace->counts.migration_losses++;
            continue;
        }
        uint32_t *last = &(*chunk)[sighting->tid % IDS_PER_CHUNK];
        trace->counts.migrations += *last && sighting->ring && *last != sighting->ring;
        *last = sighting->ring;
    }
    trace->sightings.count = 0;
}

struct switch_counts switch_trace_drain(struct switch_trace *trace)
{
    struct epoll_event ready[64];

    while (epoll_wait(trace->epoll_fd, ready, (int)COUNT_OF(ready), 0) == (int)COUNT_OF(ready))
        continue;
    uint64_t until_ns = clock_now_ns();
    for (uint32_t i = 0; i < trace->rings.count; i++)
        drain_ring(trace, i, until_ns);
    count_migrations(trace);
    return trace->counts;
}

void switch_trace_close(struct switch_trace *trace, bool in_own_process)
{
    for (size_t i = 0; in_own_process && i < trace->rings.count; i++)
        ring_unmap(&trace->rings.at[i]);
    for (size_t i = 0; i < trace->fds.count; i++)
        close(trace->fds.at[i]);
    for (size_t i = 0; i < COUNT_OF(trace->last_ring); i++)
        free(trace->last_ring[i]);
    if (trace->epoll_fd >= 0)
        close(trace->epoll_fd);
    arena_free(&trace->arena);
    free(trace);
}
