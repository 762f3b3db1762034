/* queries.h: short ways to make, run and read a query in a test. */
#ifndef TESTS_SUPPORT_QUERIES_H
#define TESTS_SUPPORT_QUERIES_H

#include "support/support.h"

enum {
    MOST_VALUES = 16
};

static inline struct hwtally_query *new_query_with(struct hwtally *tally, const char *metrics,
                                                   struct hwtally_query_options options)
{
    struct hwtally_query *query;

    options.size = sizeof options;
    assert_ok(hwtally_query_new(tally, metrics, &options, &query, &test_error));
    return query;
}

static inline struct hwtally_query *new_query(struct hwtally *tally, const char *metrics, uint64_t flags)
{
    return new_query_with(tally, metrics, (struct hwtally_query_options){.flags = flags});
}

static inline void begin(struct hwtally_query *query)
{
    assert_ok(hwtally_query_begin(query, &test_error));
}

static inline void end(struct hwtally_query *query)
{
    assert_ok(hwtally_query_end(query, &test_error));
}

static inline void read_values(struct hwtally_query *query, struct hwtally_value values[MOST_VALUES])
{
    assert_ok(hwtally_query_read(query, HWTALLY_WAIT, values, MOST_VALUES, &test_error));
}

static inline void end_and_read(struct hwtally_query *query, struct hwtally_value values[MOST_VALUES])
{
    end(query);
    read_values(query, values);
}

/* cmocka's set-up and tear-down for tests whose state is a context. */
static inline int open_context(void **state)
{
    *state = test_open();
    return 0;
}

static inline int close_context(void **state)
{
    hwtally_close(*state);
    return 0;
}

#define test_with_context(function) cmocka_unit_test_setup_teardown(function, open_context, close_context)

#endif
