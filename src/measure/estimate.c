#include "measure/estimate.h"

#include <math.h>

enum {
    FEWEST_SLICES = 5,
    USUAL_TURN_NS = 4000000 /* the kernel's, at 250 Hz */
};

void slices_add(struct slices *slices, uint64_t events, uint64_t running_ns)
{
    double c = (double)events, r = (double)running_ns;

    if (!running_ns)
        return;
    /* The change in rate, times the harmonic mean of the two lengths, so that a sliver of a slice weighs little. */
    double step = 2 * (c * slices->last_time - slices->last_events * r) / (r + slices->last_time);
    slices->steps_squared += step * step;
    slices->first_step = slices->count == 1 ? step : slices->first_step;
    slices->last_step = step;
    slices->count++;
    slices->events += c;
    slices->time += r;
    slices->last_events = c;
    slices->last_time = r;
}

/* The 97.5th percentile of Student's t, by its expansion around the normal one: within 0.5% from 4 degrees up. */
static double student_t(double degrees)
{
    return 1.96 + (2.372 + (2.823 + 2.556 / degrees) / degrees) / degrees;
}

/* Turns are spread evenly over the run, so what misleads is change from one slice to the next, not slow drift. */
static double half_width_from_variation(const struct slices *slices, double coverage)
{
    /* An odd slice makes two steps, but at either end of the run only one. */
    double variance =
        (slices->steps_squared + slices->first_step * slices->first_step + slices->last_step * slices->last_step) / 2;
    /* Random sampling would give 1 - coverage. Phases about as long as a turn can double that, since what one turn
     * has too much of, the next one lacks. */
    double unseen_share = coverage > 0.5 ? 2 * (1 - coverage) : 1;

    /* Rare events vary at least as a Poisson count does, and none seen is no proof of none. */
    if (variance < slices->events + 2)
        variance = slices->events + 2;
    return student_t(slices->count - 1) * sqrt(variance * unseen_share) / coverage;
}

double slices_half_width(const struct slices *slices, uint64_t missed_ns)
{
    if (slices->count < FEWEST_SLICES)
        return NAN;
    double from_variation = half_width_from_variation(slices, slices->time / (slices->time + (double)missed_ns));
    /* Even a steady program starts and ends, and a counter that was out then sees no sign of it. So allow for one
     * missed turn at anything from none to twice the usual rate. */
    double from_unseen_turn =
        slices->events / slices->time * (double)(missed_ns < USUAL_TURN_NS ? missed_ns : USUAL_TURN_NS);

    return sqrt(from_variation * from_variation + from_unseen_turn * from_unseen_turn);
}
