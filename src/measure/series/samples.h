/* samples.h: from ticks to samples, and the statistics of each row over them. It is the same live and from a file. */
#ifndef MEASURE_SERIES_SAMPLES_H
#define MEASURE_SERIES_SAMPLES_H

#include "measure/series/spans.h"

struct samples {
    const struct request *request;
    const struct recording *recording;
    struct evaluator *evaluator;
    struct hwtally_sample latest;
    uint64_t count, missed, latest_ns;

    struct hwtally_value *values;
    struct timed_scope *scopes;
    struct timing *timings;
    struct spans spans;
    struct row_statistics *statistics; /* for each row; NULL if none are kept */
};

/* The request's rows must be bound to the recording. Gives false when memory runs out. */
bool samples_prepare(struct samples *samples, const struct request *request, const struct recording *recording,
                     struct evaluator *evaluator, bool with_statistics, struct arena *arena);
void samples_clear(struct samples *samples);
/* The sample lives until the next tick. */
const struct hwtally_sample *samples_add(struct samples *samples, const struct tick *tick, bool is_first);

/* Gives the values their scopes, with that time. */
void samples_set_time(struct samples *samples, double time);

/* Writes a warning and gives true if a series has missed deadlines. */
bool samples_warning(const struct samples *samples, char *warning, size_t size);

enum {
    SAMPLES_MOST_STATISTICS = 4
};

/* Writes the rows that follow `plain`, which is that row's value over all ticks, and gives how many. */
size_t samples_summarise(const struct samples *samples, size_t row, struct hwtally_value *plain,
                         struct hwtally_value *statistics);

#endif
