/* figure.h: a value as the screen keeps it, and the values before it. */
#ifndef CLI_TOP_FIGURE_H
#define CLI_TOP_FIGURE_H

#include "model/value.h"

struct figure {
    struct condition condition;
    double number; /* NaN if the status has none */
};

struct figure figure_of(double number, struct condition condition);
/* Its reason is a copy in `arena`. */
struct figure figure_copy(const struct hwtally_value *value, struct arena *arena);
/* In percent. */
struct figure figure_share(struct figure part, struct figure whole);

static inline bool figure_has_number(struct figure figure)
{
    return status_has_number(figure.condition.status);
}

enum {
    TRAIL_LENGTH = 512
};

struct point {
    float number; /* NaN for a gap */
    bool is_inexact;
};

/* One point for each interval. A zeroed one is empty. */
struct trail {
    uint64_t count;
    struct point points[TRAIL_LENGTH];
};

/* `missed` intervals before it become a gap. */
void trail_add(struct trail *trail, struct figure figure, uint64_t missed);
/* The latest has age 0. What is not kept is a gap. */
struct point trail_at(const struct trail *trail, int age);

#endif
