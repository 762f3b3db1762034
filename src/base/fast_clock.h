/* fast_clock.h: CLOCK_MONOTONIC at half the cost, where the kernel itself keeps time by the TSC.
 *
 * It asks the real clock every two milliseconds, learns the TSC's rate from those answers, and counts ticks in between.
 * Until two measurements of the rate agree, and on any other machine, it is just the real clock.
 */
#ifndef BASE_FAST_CLOCK_H
#define BASE_FAST_CLOCK_H

#include <stdbool.h>

#include "base/clock.h"

/* A zeroed one is the real clock. For one thread at a time. */
struct fast_clock {
    bool may_count_ticks;
    uint64_t anchor_ticks, anchor_ns;
    uint64_t reach; /* in ticks from the anchor; 0 while the rate is not trusted */
    uint64_t rate;  /* nanoseconds a tick, times 2^32 */
    uint64_t last_ns;
};

/* Reads a file, so it is worth it only for a clock that will be read often. */
void fast_clock_enable(struct fast_clock *clock);
uint64_t fast_clock_ask(struct fast_clock *clock);

#if defined(__x86_64__)
#define FAST_CLOCK_HAS_TICKS 1
#else
#define FAST_CLOCK_HAS_TICKS 0
#endif

static inline uint64_t fast_clock_ticks(void)
{
#if FAST_CLOCK_HAS_TICKS
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

static inline uint64_t fast_clock_move_on(struct fast_clock *clock, uint64_t now_ns)
{
    return clock->last_ns = now_ns > clock->last_ns ? now_ns : clock->last_ns;
}

/* Makes no call, and gives false if the real clock would have to be asked. */
static inline bool fast_clock_try(struct fast_clock *clock, uint64_t *now_ns)
{
    uint64_t ticks = clock->reach ? fast_clock_ticks() - clock->anchor_ticks : 0;

    if (!FAST_CLOCK_HAS_TICKS || ticks >= clock->reach)
        return false;
    *now_ns = fast_clock_move_on(clock, clock->anchor_ns + (ticks * clock->rate >> 32));
    return true;
}

/* Never goes backwards. */
static inline uint64_t fast_clock_now_ns(struct fast_clock *clock)
{
    uint64_t now_ns;

    return fast_clock_try(clock, &now_ns) ? now_ns : fast_clock_move_on(clock, fast_clock_ask(clock));
}

#endif
