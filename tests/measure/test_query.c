/* The query's interface: misuse, options, the log, discovery, and what the measuring path must not do. */
#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <unistd.h>

#include "base/fast_clock.h"
#include "base/root.h"
#include "base/text.h"
#include "support/queries.h"
#include "support/work.h"

static void misuse_is_an_error_at_its_call(void **state)
{
    struct hwtally_query *query = new_query(*state, "page-faults,duration", 0);
    struct hwtally_value values[MOST_VALUES];

    assert_fails(hwtally_query_read(query, HWTALLY_WAIT, values, 2, &test_error), HWTALLY_ERROR_STATE, "no result");
    assert_fails(hwtally_query_wait(query, 0, &test_error), HWTALLY_ERROR_STATE, "no result");
    assert_fails(hwtally_query_lap(query, values, 2, &test_error), HWTALLY_ERROR_STATE, "no lap");
    for (int round = 0; round < 50; round++) { /* later rounds are still spans */
        assert_fails(hwtally_query_end(query, &test_error), HWTALLY_ERROR_STATE, "not active");
        assert_fails(hwtally_query_peek(query, values, 2, &test_error), HWTALLY_ERROR_STATE, "not active");
        begin(query);
        assert_false(hwtally_query_ready(query));
        assert_fails(hwtally_query_begin(query, &test_error), HWTALLY_ERROR_STATE, "already active");
        assert_fails(hwtally_query_read(query, HWTALLY_WAIT, values, 2, &test_error), HWTALLY_ERROR_STATE,
                     "still active");
        end(query);
        assert_true(hwtally_query_ready(query));
        assert_fails(hwtally_query_read(query, HWTALLY_WAIT, values, 1, &test_error), HWTALLY_ERROR_INVALID,
                     "room for 1");
        assert_fails(hwtally_query_read(query, HWTALLY_WAIT, NULL, 2, &test_error), HWTALLY_ERROR_INVALID,
                     "room for 0");
        assert_fails(hwtally_query_read(query, 7, values, 2, &test_error), HWTALLY_ERROR_INVALID, "way to read");
        read_values(query, values);
    }
    assert_fails(hwtally_query_begin(NULL, &test_error), HWTALLY_ERROR_INVALID, "NULL");
    assert_int_equal(hwtally_query_end(query, NULL), HWTALLY_ERROR_STATE);
    hwtally_query_free(query);
    hwtally_query_free(NULL);
}

static void options_of_other_releases_are_understood(void **state)
{
    struct {
        struct hwtally_query_options known;
        uint64_t newer;
    } options = {{.size = sizeof options}, 0};
    struct hwtally_query *query;

    assert_ok(hwtally_query_new(*state, "cs", &options.known, &query, &test_error));
    hwtally_query_free(query);
    options.newer = 1;
    assert_fails(hwtally_query_new(*state, "cs", &options.known, &query, &test_error), HWTALLY_ERROR_INVALID,
                 "does not know");
    assert_null(query);
    options.known = (struct hwtally_query_options){.size = offsetof(struct hwtally_query_options, target), .pid = -5};
    assert_ok(hwtally_query_new(*state, "cs", &options.known, &query, &test_error));
    hwtally_query_free(query);
    options.known.flags = UINT64_C(1) << 40;
    assert_fails(hwtally_query_new(*state, "cs", &options.known, &query, &test_error), HWTALLY_ERROR_INVALID, "flags");
    options.known.size = 0;
    assert_fails(hwtally_query_new(*state, "cs", &options.known, &query, &test_error), HWTALLY_ERROR_INVALID, "size");
}

static void what_cannot_be_measured_has_no_number(void **state)
{
    struct hwtally_query *query = new_query(*state, "cs:u,page-faults,page-faults.per_second", 0);
    struct hwtally_query_options strictly = {.size = sizeof strictly, .flags = HWTALLY_STRICT};
    struct hwtally_value values[MOST_VALUES];

    for (int round = 0; round < 20; round++) {
        begin(query);
        end_and_read(query, values);
        assert_int_equal(values[0].status, HWTALLY_STATUS_UNSUPPORTED);
        require(isnan(values[0].number));
        assert_string_equal(values[2].unit, "events / second");
    }
    hwtally_query_free(query);
    assert_fails(hwtally_query_new(*state, "page-faults,cs:u", &strictly, &query, &test_error),
                 HWTALLY_ERROR_UNAVAILABLE, "cs:u");
}

static void frames_and_regions_take_their_lengths_from_the_caller(void **state)
{
    struct hwtally_query *query =
        new_query(*state, "task-clock,task-clock.per_cycle_in_frame,task-clock.pct_of_peak_sustained_region", 0);
    struct hwtally_value values[MOST_VALUES];

    begin(query);
    work_spin(0.002);
    end_and_read(query, values);
    assert_int_equal(values[1].status, HWTALLY_STATUS_NOT_COUNTED);
    assert_near(values[2].number, 100 * values[0].number / hwtally_query_read_seconds(query), 1e-9);
    hwtally_query_set_windows(query, 0.5, 4);
    read_values(query, values);
    assert_near(values[1].number, values[0].number / 0.5, 1e-9);
    assert_near(values[2].number, 100 * values[0].number / 4, 1e-9);
    hwtally_query_free(query);
}

static void keep_line(void *log, const char *line)
{
    text_append(log, 2000, "%s\n", line);
}

static void the_log_shows_every_state_and_how_many_are_active(void **state)
{
    char log[2000] = "";
    struct hwtally_options options = {
        .size = sizeof options, .log = keep_line, .log_data = log, .flags = HWTALLY_NO_USER_CATALOGS};
    struct hwtally_value values[MOST_VALUES];
    struct hwtally *tally;

    (void)state;
    assert_ok(hwtally_open(&options, &tally, &test_error));
    struct hwtally_query *outer = new_query(tally, "cs", 0), *inner = new_query(tally, "faults,cs", 0);
    begin(outer);
    begin(inner);
    end_and_read(inner, values);
    hwtally_query_free(inner);
    hwtally_query_free(outer);
    hwtally_close(tally);
    assert_string_equal(log, "query 1 (cs): new, pass 1 of 1; 0 active\n"
                             "query 2 (faults, ...): new, pass 1 of 1; 0 active\n"
                             "query 1 (cs): active, pass 1 of 1; 1 active\n"
                             "query 2 (faults, ...): active, pass 1 of 1; 2 active\n"
                             "query 2 (faults, ...): ended, pass 1 of 1; 1 active\n"
                             "query 2 (faults, ...): read, pass 1 of 1; 1 active\n"
                             "query 2 (faults, ...): freed, pass 1 of 1; 1 active\n"
                             "query 1 (cs): ended, pass 1 of 1; 0 active\n"
                             "query 1 (cs): freed, pass 1 of 1; 0 active\n");
}

static void discovery_describes_devices_and_metrics(void **state)
{
    const struct hwtally_device *cpu = hwtally_device_at(*state, 0);
    struct hwtally_list *list;

    require(cpu);
    assert_true(cpu->kind == HWTALLY_DEVICE_CPU && cpu->present);
    assert_int_equal(cpu->units, sysconf(_SC_NPROCESSORS_ONLN));
    assert_ok(hwtally_list_new(*state, "page-faults:u,branch-miss-rate", NULL, &list, &test_error));
    const struct hwtally_metric *faults = hwtally_list_at(list, 0), *rate = hwtally_list_at(list, 1);
    require(faults && rate && !hwtally_list_at(list, 2));
    assert_true(faults->kind == HWTALLY_KIND_COUNTER && faults->data_type == HWTALLY_TYPE_UINT64 && isnan(faults->max));
    assert_int_equal(faults->status, HWTALLY_STATUS_OK);
    assert_string_equal(faults->block, "software");
    assert_string_equal(faults->unit, "events");
    assert_string_equal(faults->uuid, "cffb513f-2651-ba81-02ec-ff1d5ff950ad"); /* by md5sum, of name and description */
    assert_true(rate->kind == HWTALLY_KIND_RATIO && rate->max == 1 && !rate->block);
    assert_string_equal(rate->formula, "branch-misses / branches");
    hwtally_list_free(list);
}

static void the_launchers_memory_is_not_taken_for_the_commands(void **state)
{
    enum {
        PAGES = 10000
    };
    struct hwtally_query *query =
        new_query_with(*state, "process.rss_peak", (struct hwtally_query_options){.target = HWTALLY_TARGET_COMMAND});
    struct hwtally_value values[MOST_VALUES];

    memset(work_map(PAGES), 1, PAGES * (size_t)getpagesize());
    for (int i = 0; i < 10; i++) {
        assert_ok(hwtally_query_launch(query, (char *[]){"true", NULL}, NULL, &test_error));
        while (hwtally_query_follow(query, HWTALLY_FOREVER, NULL, NULL))
            continue;
        read_values(query, values);
        assert_int_equal(values[0].status, HWTALLY_STATUS_NOT_COUNTED);
    }
    hwtally_query_free(query);
}

static size_t count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;

    require(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void a_launched_command_is_followed_and_leaves_nothing_open(void **state)
{
    size_t before = count_descriptors();
    struct hwtally_query *query =
        new_query_with(*state, "@default",
                       (struct hwtally_query_options){.target = HWTALLY_TARGET_COMMAND, .flags = HWTALLY_MULTIPLEX});
    struct hwtally_value values[MOST_VALUES];
    int status, pid;

    assert_fails(hwtally_query_begin(query, &test_error), HWTALLY_ERROR_STATE, "cannot begin");
    assert_fails(hwtally_query_launch(query, (char *[]){"/no/such", NULL}, NULL, &test_error), HWTALLY_ERROR_NO_COMMAND,
                 "/no/such");
    assert_int_equal(hwtally_query_passes_left(query), 0);
    assert_ok(hwtally_query_launch(query, (char *[]){"sleep", "600", NULL}, &pid, &test_error));
    assert_fails(hwtally_query_follow(query, 20 * NS_PER_MS, &status, &test_error), HWTALLY_ERROR_NOT_READY, "running");
    require(kill(pid, SIGKILL) == 0);
    assert_ok(hwtally_query_follow(query, HWTALLY_FOREVER, &status, &test_error));
    assert_int_equal(status, 128 + SIGKILL);
    read_values(query, values);
    assert_string_equal(values[0].metric, "duration");
    assert_true(values[0].number >= 0.02);
    hwtally_query_free(query);
    assert_int_equal(count_descriptors(), before);
}

/* The linker sends the library's calls through these. NOLINTBEGIN(bugprone-reserved-identifier) */
static size_t allocations_and_locks;
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
int __real_pthread_mutex_lock(pthread_mutex_t *mutex), __wrap_pthread_mutex_lock(pthread_mutex_t *mutex);

void *__wrap_malloc(size_t size)
{
    allocations_and_locks++;
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    allocations_and_locks++;
    return __real_calloc(count, size);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    allocations_and_locks++;
    return __real_pthread_mutex_lock(mutex);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void measuring_neither_allocates_nor_locks(void **state)
{
    struct hwtally_query *query = new_query(*state, "task-clock,page-faults.per_second,cs,cpus-used", 0);
    struct hwtally_value values[MOST_VALUES];

    begin(query);
    end(query);
    size_t before = allocations_and_locks;
    for (int i = 0; i < 100; i++) {
        begin(query);
        work_touch((size_t)i);
        work_sleep(i % 10 == 0);
        assert_ok(hwtally_query_lap(query, values, MOST_VALUES, &test_error));
        end_and_read(query, values);
    }
    assert_int_equal(allocations_and_locks, before);
    hwtally_query_free(query);
    query = new_query(*state, "cs", 0);
    assert_true(allocations_and_locks > before);
    hwtally_query_free(query);
}

static uint64_t reads_so_far(void)
{
    char text[512];
    uint64_t reads;

    require(root_read(&(struct root){.prefix = ""}, text, sizeof text, "/proc/thread-self/io") &&
            text_field_u64(text, "syscr", &reads));
    return reads;
}

static void shortcuts_seldom_call_the_kernel(void **state)
{
    enum {
        SPANS = 5000
    };
    struct hwtally_value values[MOST_VALUES];

    if (access("/proc/thread-self/io", R_OK) != 0)
        skip();
    for (int plainly = 0; plainly <= 1; plainly++) {
        struct hwtally_query *query =
            new_query(*state, "task-clock,page-faults,cs,migrations", plainly ? HWTALLY_NO_SHORTCUTS : 0);
        uint64_t before = reads_so_far();
        for (int i = 0; i < SPANS; i++) {
            begin(query);
            work_touch(i % 10 == 0);
            end_and_read(query, values);
        }
        assert_in_range(reads_so_far() - before, plainly ? 2 * SPANS : 0, plainly ? 3 * SPANS : SPANS / 5);
        hwtally_query_free(query);
    }
}

static void the_fast_clock_keeps_to_the_real_one(void **state)
{
    enum {
        SLACK_NS = 5000
    };
    struct fast_clock clock = {0};
    uint64_t last = 0;

    (void)state;
    fast_clock_enable(&clock);
    for (int i = 0; i < 500000; i++) {
        uint64_t before = clock_now_ns(), now = fast_clock_now_ns(&clock), after = clock_now_ns();
        require(now >= last && now + SLACK_NS >= before && now <= after + SLACK_NS);
        last = now;
        if (i % 100000 == 0)
            usleep(3000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_with_context(misuse_is_an_error_at_its_call),
        test_with_context(options_of_other_releases_are_understood),
        test_with_context(what_cannot_be_measured_has_no_number),
        test_with_context(frames_and_regions_take_their_lengths_from_the_caller),
        cmocka_unit_test(the_log_shows_every_state_and_how_many_are_active),
        test_with_context(discovery_describes_devices_and_metrics),
        test_with_context(the_launchers_memory_is_not_taken_for_the_commands),
        test_with_context(a_launched_command_is_followed_and_leaves_nothing_open),
        test_with_context(measuring_neither_allocates_nor_locks),
        test_with_context(shortcuts_seldom_call_the_kernel),
        cmocka_unit_test(the_fast_clock_keeps_to_the_real_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
