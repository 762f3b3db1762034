/* The census on records that a real run seldom gives: ids that are used again, and births that were not seen. */
#include <stdlib.h>

#include "sources/perf/census.h"
#include "support/support.h"

enum {
    ROOT = 100
};

static int open_census(void **state)
{
    struct census *census = *state = calloc(1, sizeof *census);

    require(census);
    census->columns = 1;
    return !census_add_root(census, ROOT, ROOT, 0, "root");
}

static int close_census(void **state)
{
    struct census *census = *state;

    arena_free(&census->arena);
    free(census);
    return 0;
}

static void note(struct census *census, struct record record)
{
    static uint64_t time;

    record.time = ++time;
    census_note(census, &record, false);
}

static void be_born(struct census *census, uint32_t pid, uint32_t tid, uint32_t creator)
{
    note(census, (struct record){.type = PERF_RECORD_FORK, .pid = pid, .tid = tid, .creator = creator});
}

static void end(struct census *census, uint32_t pid, uint32_t tid, uint64_t count)
{
    note(census, (struct record){.type = PERF_RECORD_EXIT, .pid = pid, .tid = tid});
    note(census, (struct record){.type = PERF_RECORD_READ, .pid = pid, .tid = tid, .count = count});
}

static void ids_that_are_used_again_are_other_threads(void **state)
{
    struct census *census = *state;
    const uint32_t pids[] = {200, ROOT, 200}, processes[] = {1, 0, 2};

    for (size_t i = 0; i < 3; i++) {
        be_born(census, pids[i], 200, ROOT);
        end(census, pids[i], 200, 10 + i);
    }
    require(census->threads.count == 4 && !census->has_strays);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(census->threads.at[i + 1].process, processes[i]);
        assert_int_equal(census->threads.at[i + 1].sums[0].count, 10 + i);
    }
}

static void a_thread_keeps_its_row_when_exec_gives_it_the_first_id(void **state)
{
    struct census *census = *state;

    be_born(census, 200, 200, ROOT);
    be_born(census, 200, 201, 200);
    be_born(census, 200, 202, 200);
    end(census, 200, 202, 3);
    end(census, 200, 200, 1);
    note(census,
         (struct record){
             .type = PERF_RECORD_COMM, .misc = PERF_RECORD_MISC_COMM_EXEC, .pid = 200, .tid = 200, .name = "new"});
    end(census, 200, 200, 2);
    require(census->threads.count == 4 && !census->has_strays);
    for (size_t i = 1; i < 4; i++) {
        assert_int_equal(census->threads.at[i].sums[0].count, i);
        assert_string_equal(census->threads.at[i].name, i == 2 ? "new" : "root");
    }
}

static void a_thread_whose_birth_was_lost_is_a_stray(void **state)
{
    struct census *census = *state;

    be_born(census, ROOT, 200, ROOT);
    end(census, ROOT, 200, 1);
    end(census, ROOT, 200, 2);
    require(census->threads.count == 3 && census->has_strays);
    assert_int_equal(census->threads.at[1].sums[0].count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(ids_that_are_used_again_are_other_threads, open_census, close_census),
        cmocka_unit_test_setup_teardown(a_thread_keeps_its_row_when_exec_gives_it_the_first_id, open_census,
                                        close_census),
        cmocka_unit_test_setup_teardown(a_thread_whose_birth_was_lost_is_a_stray, open_census, close_census),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
