#include "cli/top/figure.h"

#include <math.h>

struct figure figure_of(double number, struct condition condition)
{
    return (struct figure){condition, status_has_number(condition.status) ? number : NAN};
}

struct figure figure_copy(const struct hwtally_value *value, struct arena *arena)
{
    const char *reason = value->reason ? arena_string(arena, value->reason) : NULL;

    return figure_of(value->number, (struct condition){value->status, reason});
}

struct figure figure_share(struct figure part, struct figure whole)
{
    condition_worsen(&part.condition, whole.condition);
    if (whole.number <= 0)
        condition_worsen(&part.condition, (struct condition){.status = HWTALLY_STATUS_UNDEFINED});
    return figure_of(figure_has_number(part) ? 100 * part.number / whole.number : NAN, part.condition);
}

void trail_add(struct trail *trail, struct figure figure, uint64_t missed)
{
    for (uint64_t i = 0; i < missed && i < TRAIL_LENGTH; i++)
        trail->points[trail->count++ % TRAIL_LENGTH] = (struct point){.number = NAN};
    trail->points[trail->count++ % TRAIL_LENGTH] =
        (struct point){(float)figure.number, figure.condition.status != HWTALLY_STATUS_OK};
}

struct point trail_at(const struct trail *trail, int age)
{
    if (age >= TRAIL_LENGTH || (uint64_t)age >= trail->count)
        return (struct point){.number = NAN};
    return trail->points[(trail->count - 1 - (uint64_t)age) % TRAIL_LENGTH];
}
