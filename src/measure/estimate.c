#include "measure/estimate.h"

#include <math.h>

enum {
    FEWEST_SLICES = 5
};

void slices_add(struct slices *slices, uint64_t events, uint64_t running_ns)
{
    double c = (double)events, r = (double)running_ns;

    if (!running_ns)
        return;
    slices->count++;
    slices->events += c;
    slices->time += r;
    slices->events_squared += c * c;
    slices->events_by_time += c * r;
    slices->time_squared += r * r;
}

/* The 97.5th percentile of Student's t, by its expansion around the normal one: within 0.5% from 4 degrees up. */
static double student_t(double degrees)
{
    return 1.96 + (2.372 + (2.823 + 2.556 / degrees) / degrees) / degrees;
}

double slices_half_width(const struct slices *slices, uint64_t missed_ns)
{
    if (slices->count < FEWEST_SLICES)
        return NAN;
    double rate = slices->events / slices->time, coverage = slices->time / (slices->time + (double)missed_ns);
    double residuals = slices->events_squared - 2 * rate * slices->events_by_time + rate * rate * slices->time_squared;
    double variance = residuals * slices->count / (slices->count - 1);

    /* Rare events vary at least as a Poisson count does, and none seen is no proof of none. */
    if (variance < slices->events + 2)
        variance = slices->events + 2;
    return student_t(slices->count - 1) * sqrt(variance * (1 - coverage)) / coverage;
}
