/* Known answers on the real kernel, for the calling thread: by both ways of reading, as root and as an ordinary user.
 */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/queries.h"
#include "support/work.h"

#define FOUR_EVENTS "task-clock,page-faults,context-switches,cpu-migrations"

enum {
    CLOCK,
    FAULTS,
    SWITCHES,
    MIGRATIONS
};

static uint64_t way; /* 0 or HWTALLY_NO_SHORTCUTS */

/* Runs everything once, so that no test counts the faults of its own first steps. */
static struct hwtally_query *warm_query(struct hwtally *tally, const char *metrics)
{
    struct hwtally_query *query = new_query(tally, metrics, way);
    struct hwtally_value values[MOST_VALUES];

    for (int i = 0; i < 3; i++) {
        begin(query);
        work_touch(1);
        work_sleep(1);
        assert_ok(hwtally_query_peek(query, values, MOST_VALUES, &test_error));
        assert_ok(hwtally_query_lap(query, values, MOST_VALUES, &test_error));
        end_and_read(query, values);
    }
    return query;
}

static void fresh_pages_are_faults(void **state)
{
    /* Around the point at which the fault ring stops, and with runs of calm that arm it again. */
    static const size_t pages[] = {0, 1, 0, 0, 5, 57, 1, 1, 63, 64, 65, 5000, 0,
                                   0, 0, 0, 0, 0, 1,  0, 0, 3,  0,  62, 2,    0};
    struct hwtally_query *query = warm_query(*state, FOUR_EVENTS ",minor-faults");
    struct hwtally_value values[MOST_VALUES];

    for (size_t i = 0; i < sizeof pages / sizeof pages[0]; i++) {
        begin(query);
        work_touch(pages[i]);
        end_and_read(query, values);
        assert_int_equal(values[FAULTS].type, HWTALLY_TYPE_UINT64);
        assert_faults(values[FAULTS].count, pages[i]);
        assert_faults(values[4].count, pages[i]);
    }
    hwtally_query_free(query);
}

/* Many spans with nothing in them, some with a little, and work between them that belongs to none. */
static void short_spans_hold_only_their_own_work(void **state)
{
    struct hwtally_query *query = warm_query(*state, FOUR_EVENTS ",duration");
    struct hwtally_value values[MOST_VALUES];
    unsigned seed = 1;

    for (int i = 0; i < 20000; i++) {
        size_t inside = rand_r(&seed) % 50 == 0 ? (size_t)rand_r(&seed) % 4 : 0;
        if (rand_r(&seed) % 50 == 0)
            work_touch(2);
        begin(query);
        if (inside)
            work_touch(inside);
        if (rand_r(&seed) % 100 == 0)
            assert_ok(hwtally_query_peek(query, values, MOST_VALUES, &test_error));
        end_and_read(query, values);
        assert_faults(values[FAULTS].count, inside);
        assert_int_equal(values[CLOCK].status, HWTALLY_STATUS_OK);
        assert_true(values[CLOCK].number >= 0 && values[4].number >= 0 && values[4].number < 10);
    }
    hwtally_query_free(query);
}

static void faults_in_system_calls_are_counted_or_marked(void **state)
{
    struct hwtally_query *query = warm_query(*state, "page-faults,page-faults:u");
    struct hwtally_value values[MOST_VALUES];
    size_t size = 100 * (size_t)getpagesize();
    char *memory = work_map(100);
    FILE *zeros = fopen("/dev/zero", "re");

    require(zeros);
    begin(query);
    assert_int_equal(read(fileno(zeros), memory, size), size);
    end_and_read(query, values);
    if (values[0].status == HWTALLY_STATUS_OK) {
        assert_in_range(values[0].count, 100, 300);
    } else {
        assert_int_equal(values[0].status, HWTALLY_STATUS_PARTIAL);
        assert_non_null(strstr(values[0].reason, "user mode only"));
        assert_int_not_equal(geteuid(), 0);
    }
    assert_int_equal(values[1].status, HWTALLY_STATUS_OK);
    assert_in_range(values[1].count, 0, 50);
    fclose(zeros);
    hwtally_query_free(query);
}

static void sleeps_are_switches(void **state)
{
    struct hwtally_query *query = warm_query(*state, FOUR_EVENTS);
    struct hwtally_value values[MOST_VALUES];

    for (unsigned sleeps = 1; sleeps <= 1000; sleeps *= 10) {
        long before = work_switches();
        begin(query);
        work_sleep(sleeps);
        end(query);
        long by_rusage = work_switches() - before;
        read_values(query, values);
        assert_int_equal(values[SWITCHES].status, HWTALLY_STATUS_OK);
        assert_in_range(values[SWITCHES].count, sleeps, by_rusage);
    }
    hwtally_query_free(query);
}

static void hops_are_migrations(void **state)
{
    struct hwtally_value values[MOST_VALUES];

    if (!work_hop(1))
        skip();
    struct hwtally_query *query = warm_query(*state, FOUR_EVENTS);
    for (unsigned hops = 1; hops <= 400; hops *= 20) { /* the last overflows an ordinary user's ring */
        begin(query);
        work_hop(hops);
        work_sleep(3);
        end_and_read(query, values);
        assert_int_equal(values[MIGRATIONS].status, HWTALLY_STATUS_OK);
        assert_int_equal(values[MIGRATIONS].count, hops);
    }
    work_unbind();
    hwtally_query_free(query);
}

static void task_clock_is_time_on_the_cpu(void **state)
{
    struct hwtally_query *query = warm_query(*state, "task-clock,duration");
    struct hwtally_value values[MOST_VALUES];

    begin(query);
    work_spin(0.05);
    usleep(100000);
    end_and_read(query, values);
    assert_string_equal(values[0].unit, "seconds");
    assert_true(values[0].number > 0.045 && values[0].number < values[1].number - 0.095);
    hwtally_query_free(query);
}

static volatile uint64_t words[6];

static void store(size_t word, unsigned times)
{
    while (times--)
        words[word] = 1;
}

static void name_words(size_t count, char *metrics, size_t size)
{
    for (size_t i = 0, used = 0; i < count; i++) {
        store(i, 1);
        used += (size_t)snprintf(metrics + used, size - used, "mem:%#" PRIxPTR "/8:w:u,", (uintptr_t)&words[i]);
    }
}

static void six_watched_words_take_two_passes(void **state)
{
    struct hwtally_value values[MOST_VALUES];
    char metrics[300];
    unsigned passes = 0;

    name_words(6, metrics, sizeof metrics);
    struct hwtally_query *query = new_query(*state, metrics, way);
    for (int result = 0; result < 2; result++) {
        do {
            begin(query);
            for (size_t i = 0; i < 6; i++)
                store(i, 100 * ((unsigned)i + 1) + 7);
            end(query);
            passes++;
        } while (hwtally_query_passes_left(query));
        read_values(query, values);
        for (size_t i = 0; i < 6; i++) {
            assert_int_equal(values[i].status, HWTALLY_STATUS_OK);
            assert_int_equal(values[i].count, 100 * (i + 1) + 7);
        }
    }
    assert_int_equal(passes, 4);
    hwtally_query_free(query);
}

static void nested_queries_share_their_slots(void **state)
{
    enum {
        DEPTH = 50
    };
    struct hwtally_query *queries[DEPTH];
    struct hwtally_value values[MOST_VALUES];
    char metrics[300];

    name_words(4, metrics, sizeof metrics);
    for (size_t i = 0; i < DEPTH; i++) {
        queries[i] = new_query(*state, metrics, way);
        begin(queries[i]);
        store(3, 10);
    }
    for (size_t i = 0; i < DEPTH; i++) { /* not in the order of a stack */
        end_and_read(queries[i], values);
        assert_int_equal(values[3].status, HWTALLY_STATUS_OK);
        assert_int_equal(values[3].count, 10 * (DEPTH - i));
        hwtally_query_free(queries[i]);
    }
}

static void laps_add_up_to_the_total(void **state)
{
    struct hwtally_query *query = warm_query(*state, FOUR_EVENTS ",duration");
    struct hwtally_value values[MOST_VALUES];
    double sums[5] = {0};

    begin(query);
    for (size_t lap = 0; lap <= 30; lap++) {
        work_touch(lap);
        work_sleep(lap % 3 == 0);
        if (lap == 30)
            end(query);
        assert_ok(hwtally_query_lap(query, values, MOST_VALUES, &test_error));
        assert_faults(values[FAULTS].count, lap);
        for (size_t i = 0; i < 5; i++)
            sums[i] += values[i].number;
    }
    assert_fails(hwtally_query_lap(query, values, MOST_VALUES, &test_error), HWTALLY_ERROR_STATE, "no lap left");
    read_values(query, values);
    for (size_t i = 0; i < 5; i++)
        assert_near(sums[i], values[i].number, 1e-9);
    hwtally_query_free(query);
}

static void a_peek_gives_all_since_begin(void **state)
{
    struct hwtally_query *query = warm_query(*state, "page-faults");
    struct hwtally_value values[MOST_VALUES];

    begin(query);
    for (size_t i = 1; i <= 3; i++) {
        work_touch(40);
        assert_ok(hwtally_query_peek(query, values, MOST_VALUES, &test_error));
        assert_faults(values[0].count, 40 * i);
    }
    hwtally_query_free(query);
}

static void go_on_after_fork(void *queries)
{
    struct hwtally_query *active = ((struct hwtally_query **)queries)[0], *idle = ((struct hwtally_query **)queries)[1];
    struct hwtally_value values[MOST_VALUES];

    assert_ok(hwtally_query_peek(active, values, MOST_VALUES, &test_error));
    assert_int_equal(values[FAULTS].status, HWTALLY_STATUS_NOT_COUNTED);
    end_and_read(active, values);
    assert_int_equal(values[FAULTS].status, HWTALLY_STATUS_NOT_COUNTED);
    require(isnan(values[FAULTS].number));
    for (int i = 0; i < 4; i++) { /* the first of each copies pages that the fork had shared */
        begin(i % 2 ? idle : active);
        work_touch(3000);
        end_and_read(i % 2 ? idle : active, values);
    }
    assert_faults(values[FAULTS].count, 3000);
    hwtally_query_free(active);
    hwtally_query_free(idle);
}

static void queries_survive_fork(void **state)
{
    struct hwtally_query *queries[] = {warm_query(*state, FOUR_EVENTS), warm_query(*state, FOUR_EVENTS)};
    struct hwtally_value values[MOST_VALUES];

    begin(queries[0]);
    run_in_child(go_on_after_fork, queries);
    work_touch(1000);
    end_and_read(queries[0], values);
    assert_in_range(values[FAULTS].count, 1000, 2000); /* and none of the child's 12,000 */
    hwtally_query_free(queries[0]);
    hwtally_query_free(queries[1]);
}

struct worker {
    pthread_t thread;
    struct hwtally *tally;
    struct hwtally_query *query; /* or NULL to make its own */
    size_t pages;
    bool leaves_it_active;
    struct hwtally_value values[MOST_VALUES];
};

static void *measure_on_thread(void *opaque)
{
    struct worker *worker = opaque;
    struct hwtally_query *query = worker->query ? worker->query : new_query(worker->tally, FOUR_EVENTS, way);

    begin(query);
    work_touch(1);
    end_and_read(query, worker->values);
    begin(query);
    work_touch(worker->pages);
    work_sleep(5);
    if (!worker->leaves_it_active)
        end_and_read(query, worker->values);
    if (!worker->query)
        hwtally_query_free(query);
    return NULL;
}

static void threads_count_apart(void **state)
{
    struct worker workers[4];

    for (size_t i = 0; i < 4; i++) {
        workers[i] = (struct worker){.tally = *state, .pages = 1000 * (i + 1)};
        require(pthread_create(&workers[i].thread, NULL, measure_on_thread, &workers[i]) == 0);
    }
    for (size_t i = 0; i < 4; i++) {
        pthread_join(workers[i].thread, NULL);
        assert_faults(workers[i].values[FAULTS].count, 1000 * (i + 1));
    }
}

/* Each new thread gets the stack, and so the pthread_t, of the one before. */
static void a_query_counts_whichever_thread_begins_it(void **state)
{
    struct hwtally_query *query = warm_query(*state, FOUR_EVENTS);

    for (size_t i = 1; i <= 3; i++) {
        struct worker worker = {.query = query, .pages = 500 * i, .leaves_it_active = i == 3};
        require(pthread_create(&worker.thread, NULL, measure_on_thread, &worker) == 0);
        pthread_join(worker.thread, NULL);
        if (worker.leaves_it_active)
            end_and_read(query, worker.values);
        assert_in_range(worker.values[FAULTS].count, 500 * i, 500 * i + 200);
        assert_in_range(worker.values[SWITCHES].count, 5, 1000);
    }
    hwtally_query_free(query);
}

static void a_process_query_counts_every_thread(void **state)
{
    struct hwtally_query *query =
        new_query_with(*state, "page-faults,cs", (struct hwtally_query_options){.target = HWTALLY_TARGET_PROCESS});
    struct worker worker = {.tally = *state, .pages = 5000};
    struct hwtally_value values[MOST_VALUES];

    begin(query);
    work_touch(2000);
    require(pthread_create(&worker.thread, NULL, measure_on_thread, &worker) == 0);
    pthread_join(worker.thread, NULL);
    end_and_read(query, values);
    assert_in_range(values[0].count, 7000, 7900);
    assert_in_range(values[1].count, 5, 1000);
    hwtally_query_free(query);
}

static int run_both_ways(const char *who)
{
    const struct CMUnitTest tests[] = {
        test_with_context(fresh_pages_are_faults),
        test_with_context(short_spans_hold_only_their_own_work),
        test_with_context(faults_in_system_calls_are_counted_or_marked),
        test_with_context(sleeps_are_switches),
        test_with_context(hops_are_migrations),
        test_with_context(task_clock_is_time_on_the_cpu),
        test_with_context(six_watched_words_take_two_passes),
        test_with_context(nested_queries_share_their_slots),
        test_with_context(laps_add_up_to_the_total),
        test_with_context(a_peek_gives_all_since_begin),
        test_with_context(queries_survive_fork),
        test_with_context(threads_count_apart),
        test_with_context(a_query_counts_whichever_thread_begins_it),
        test_with_context(a_process_query_counts_every_thread),
    };
    int failures = 0;

    for (int plainly = 0; plainly <= 1; plainly++) {
        way = plainly ? HWTALLY_NO_SHORTCUTS : 0;
        print_message("As %s, %s:\n", who, plainly ? "by read(2)" : "with shortcuts");
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}

int main(void)
{
    int failures = geteuid() == 0 ? run_both_ways("root") : 0;

    become_ordinary_user();
    return failures + run_both_ways("an ordinary user") > 0;
}
