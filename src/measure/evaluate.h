/* evaluate.h: from raw readings to values: differences, wrap-around, scaling, statuses and formulas, for every source.
 */
#ifndef MEASURE_EVALUATE_H
#define MEASURE_EVALUATE_H

#include "measure/estimate.h"
#include "measure/request.h"

struct pass_outcome {
    uint64_t began_ns, ended_ns;
    struct condition condition; /* not ok if the pass has no readings */
};

/* The readings of a request, between two points of each pass. */
struct stretch {
    struct reading *start, *stop;
    struct pass_outcome *passes;
    struct slices *slices; /* for each reading; or NULL */
};

struct evaluator {
    const struct request *request;
    double frame_seconds, region_seconds;
    struct workspace workspace;
    struct vector *inputs;
    double *numbers, *lows, *highs; /* of one item's inputs */
};

bool evaluator_prepare(struct evaluator *evaluator, const struct request *request, struct arena *arena);

/* Fills a value for each of the request's rows, without allocating. */
void evaluate_rows(struct evaluator *evaluator, const struct stretch *stretch, struct hwtally_value *values);

/* Writes a warning and gives true if the reference event shows that the passes did different work. */
bool evaluate_reference(const struct request *request, const struct stretch *stretch, char *warning, size_t size);

/* The change in a raw count, across a wrap. */
static inline uint64_t reading_difference(const struct metric *counter, const struct reading *start,
                                          const struct reading *stop)
{
    return (stop->count - start->count) & (counter->bits ? UINT64_MAX >> (64 - counter->bits) : UINT64_MAX);
}

#endif
