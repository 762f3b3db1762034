/* still.h: spans in which nothing but time passes.
 *
 * A short span of a thread's own software events seldom has a fault or a switch in it. Its source says how to see that
 * in two loads. Begin and end then only note the time, and the readings are worked out if and when they are needed.
 */
#ifndef MEASURE_STILL_H
#define MEASURE_STILL_H

#include "base/identity.h"
#include "measure/stretch.h"

struct still {
    const struct leg *leg; /* NULL if the query cannot have still spans */
    bool is_armed;         /* the stretch's `stop` readings are those that `watch` speaks of */
    bool is_pending;       /* the span began still, and the stretch's readings are not yet its own */
    bool began_still;
    uint32_t thread;
    struct watch watch;
    /* The values of a still second, if those of any still span are in proportion to them. */
    struct hwtally_value *one_second;
    bool has_one_second;
};

/* Gives false when memory runs out. */
bool still_prepare(struct still *still, const struct request *request, struct arena *arena);
/* After a span has ended the usual way. `scratch` has room for readings. */
void still_arm(struct still *still, struct stretch_reader *reader, const struct stretch *stretch,
               struct reading *scratch);
/* Works out the readings of a pending span: its start, and if it has ended its stop. */
void still_settle(struct still *still, const struct stretch *stretch, bool has_ended);
/* A start that was worked out may be a few nanoseconds past a later reading by the kernel's own clock. */
void still_reconcile(const struct still *still, const struct reading *start, struct reading *later);

/* Whether nothing has happened up to `now_ns`. The watched words are the thread's own, and a fork unmaps them. */
static inline bool still_holds(const struct still *still, uint64_t now_ns)
{
    const struct watch *watch = &still->watch;

    return still->is_armed && identity_now().thread == still->thread && now_ns < watch->until_ns &&
           *watch->schedule == watch->schedule_seen && *watch->events == watch->events_seen;
}

static inline void still_fill_values(const struct still *still, size_t count, uint64_t ns, struct hwtally_value *values)
{
    double seconds = (double)(int64_t)ns * 1e-9;

    for (size_t i = 0; i < count; i++) {
        const struct hwtally_value *one = &still->one_second[i];
        values[i] = *one;
        values[i].number = one->number * seconds;
        values[i].counted_ns = one->counted_ns ? ns : 0;
    }
}

#endif
