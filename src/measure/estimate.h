/* estimate.h: how far a multiplexed count may be from the truth, judged by how its rate varied between time slices.
 * docs/passes.md gives the method and its limits. */
#ifndef MEASURE_ESTIMATE_H
#define MEASURE_ESTIMATE_H

#include <stdint.h>

/* Running sums over the slices in which the counter ran. Zeroed, it has none. */
struct slices {
    double count;
    double events, time;
    double last_events, last_time;
    double steps_squared; /* from each slice to the next */
    double first_step, last_step;
};

void slices_add(struct slices *slices, uint64_t events, uint64_t running_ns);

/* Half the width of the 95% interval of the scaled count, or NaN if there are too few slices to tell. */
double slices_half_width(const struct slices *slices, uint64_t missed_ns);

#endif
