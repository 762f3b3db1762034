/* spans.h: the time that each counter's change covers. One whose source had not moved on covers several ticks, and a
 * formula must not set that against one tick's duration, or against another counter's change in one tick. */
#ifndef MEASURE_SERIES_SPANS_H
#define MEASURE_SERIES_SPANS_H

#include "measure/evaluate.h"

struct spans {
    const struct recording *recording;
    uint64_t *ns;          /* of each amount of the latest tick, or that it has been waiting for */
    bool *is_waiting;      /* for its source to move on */
    struct amount *filled; /* the tick's amounts, with 0 for a waiting CPU beside others that have moved on */
    bool is_uneven;        /* else every amount covers the tick's own time, and `filled` is not set */
};

/* Gives false when memory runs out. */
bool spans_prepare(struct spans *spans, const struct recording *recording, struct arena *arena);
/* `ns` is the time since the tick before. */
void spans_add(struct spans *spans, const struct tick *tick, uint64_t ns, bool is_first);
/* For an uneven tick: chooses the row's amounts, and sets `ns` to the time that they cover. Gives false if they have
 * no such time in common. */
bool spans_fit(const struct spans *spans, const struct row *row, const struct amount **amounts, uint64_t *ns);

#endif
