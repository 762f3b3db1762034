/* known.h: the known answers: a loop of known length, and counters opened without hwtally. */
#ifndef GUEST_KNOWN_H
#define GUEST_KNOWN_H

#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Arm's numbers for its common events. CPU_CYCLES has a counter of its own beside the six general ones. */
enum {
    ARM_INST_RETIRED = 0x08,
    ARM_CPU_CYCLES = 0x11
};

/* Runs exactly `count` instructions, which is even and not 0. */
static inline void run_instructions(uint64_t count)
{
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #2\n b.ne 1b" : "+r"(count) : : "cc", "memory");
#else /* for the linter */
    (void)count;
#endif
}

static inline void require(long condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static inline int open_pinned(struct perf_event_attr attr, pid_t pid, int cpu)
{
    attr.size = sizeof attr;
    attr.type = PERF_TYPE_RAW;
    attr.pinned = 1;
    int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
    require(fd >= 0, "perf_event_open");
    return fd;
}

static inline uint64_t read_pinned(int fd)
{
    uint64_t count = 0;

    require(read(fd, &count, sizeof count) == sizeof count, "the pinned event lost its slot");
    return count;
}

#endif
