/* tracker.h: struct hwtally_tracker, shared by tracker.c and tracker_log.c. */
#ifndef MEASURE_SERIES_TRACKER_H
#define MEASURE_SERIES_TRACKER_H

#include <pthread.h>
#include <stdatomic.h>

#include "measure/query.h"
#include "measure/series/history.h"
#include "output/output.h"

struct hwtally_tracker {
    struct hwtally_tracker_options options;
    struct hwtally_query *query;
    const struct format *format; /* of the stream */
    struct results head;

    pthread_mutex_t control; /* over starting and stopping */
    pthread_t thread;
    uint32_t process;
    int wake_fd; /* -1 unless the thread is running */

    /* A thread whose samples are always late would take the lock straight back, and keep all callers out. */
    atomic_uint callers_waiting;
    pthread_cond_t caller_had_turn;

    pthread_mutex_t lock; /* over the query and all below */
    bool is_stopping;
    struct series_memory series; /* of the stream */
    int stream_failure;          /* the first errno since start */
    struct history history;
    struct hwtally_value *initial, *peak; /* for each row */
    struct hwtally_value *summary;
    size_t summary_count;
};

/* Fails without a tracker, in its callback and in a forked child. */
int tracker_lock(struct hwtally_tracker *tracker, const char *function, struct hwtally_error *error);
int tracker_find_format(const char *name, const struct format **format, struct hwtally_error *error);
int tracker_fail_to_write(const char *what, int cause, struct hwtally_error *error);

#endif
