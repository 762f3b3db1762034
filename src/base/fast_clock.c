#include "base/fast_clock.h"

#include "base/root.h"
#include "base/text.h"

enum {
    REACH_NS = 2000000,
    YOUNGEST_ANCHOR_NS = 250000,
    OLDEST_ANCHOR_NS = 1000000000,
    SLOWEST_ASKING_TICKS = 400, /* beyond this the thread was interrupted, and the pair of readings says nothing */
    AGREEMENT = 5000,           /* two rates agree within one part in this many */
};

void fast_clock_enable(struct fast_clock *clock)
{
    char source[32];

    /* The kernel picks the TSC only if it runs at one rate, and in step on every CPU. This is about the machine that
     * we run on, whatever root the context reads. */
    clock->may_count_ticks = root_read(&(struct root){.prefix = ""}, source, sizeof source,
                                       "/sys/devices/system/clocksource/clocksource0/current_clocksource") &&
                             text_equal(source, "tsc") && fast_clock_ticks();
}

uint64_t fast_clock_ask(struct fast_clock *clock)
{
    uint64_t now_ns = clock_now_ns();

    clock->reach = 0;
    if (!clock->may_count_ticks || now_ns - clock->anchor_ns < YOUNGEST_ANCHOR_NS)
        return now_ns;
    uint64_t before = fast_clock_ticks();
    now_ns = clock_now_ns();
    uint64_t after = fast_clock_ticks();
    uint64_t ticks = before + (after - before) / 2, elapsed_ns = now_ns - clock->anchor_ns;
    if (after - before > SLOWEST_ASKING_TICKS)
        return now_ns;
    if (elapsed_ns < OLDEST_ANCHOR_NS && ticks > clock->anchor_ticks) {
        uint64_t rate = (elapsed_ns << 32) / (ticks - clock->anchor_ticks);
        if ((rate > clock->rate ? rate - clock->rate : clock->rate - rate) < rate / AGREEMENT)
            clock->reach = ((uint64_t)REACH_NS << 32) / rate;
        clock->rate = rate;
    }
    clock->anchor_ticks = ticks;
    clock->anchor_ns = now_ns;
    return now_ns;
}
