/* query.h: struct hwtally_query, shared by query.c (its life and states), read.c (its results) and follow.c. */
#ifndef MEASURE_QUERY_H
#define MEASURE_QUERY_H

#include "base/fast_clock.h"
#include "measure/command.h"
#include "measure/context.h"
#include "measure/still.h"

struct result {
    struct stretch stretch;
    struct span span;
    uint64_t tag;
};

struct hwtally_query {
    struct arena arena;
    struct hwtally *tally;
    unsigned id;
    struct hwtally_query_options options;
    struct target target;
    struct request request;
    struct evaluator evaluator;

    struct fast_clock clock;
    struct still still;
    bool is_active, has_failed_to_begin;
    bool has_late_sources;  /* whose readings arrive after end */
    size_t pass;            /* the active one, or the next */
    struct identity opener; /* of the open passes */

    /* A ring: `finished` results from `oldest` on, then the one that is being measured. */
    struct result *results, *current;
    size_t capacity, oldest, finished;
    uint64_t tag, read_tag;
    uint64_t read_ns, read_passes; /* the wall time of the passes of the result that was read last */
    char warning[320];             /* empty for none */

    /* For peeks and laps, and for the slices of an estimate. */
    struct stretch moment;
    struct reading *slice_start;
    uint64_t lap_began_ns; /* 0 before a pass's first lap; else `moment.start` holds the readings of then */
    size_t lap_pass;
    uint64_t next_slice_ns;

    struct command command;
    int end_fd; /* readable once the command or the target process has ended; or -1 */
    bool has_raised_limit;
    struct rlimit descriptors_before;
};

#define LAPS_ARE_OVER UINT64_MAX

/* Of a span that began before a fork, in the child. */
extern const struct condition query_forked;

void query_log(const struct hwtally_query *query, int change_in_active, const char *state);

/* begin and end, without the checks that belong to their public forms. */
int query_check_can_begin(struct hwtally_query *query, struct hwtally_error *error);
int query_start_pass(struct hwtally_query *query, struct hwtally_error *error);
void query_finish_pass(struct hwtally_query *query, uint64_t now_ns);
/* Takes back a pass of which that many legs have begun, as if it never had. */
void query_cancel_pass(struct hwtally_query *query, size_t legs_begun);

/* read.c: the active pass's readings of this moment. */
void query_read_moment(struct hwtally_query *query, struct reading *readings, uint64_t now_ns);
/* Adds the time since the last slice, or since begin, as one more. */
void query_add_slice(struct hwtally_query *query, const struct reading *readings);

#endif
