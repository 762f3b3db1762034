/* Saving a query's results, and reporting them, through the public interface. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/queries.h"
#include "support/work.h"

static char first[] = "/tmp/hwtally-test-XXXXXX", second[] = "/tmp/hwtally-test-XXXXXX";

static struct hwtally_query *new_saved_query(struct hwtally *tally, const char *path)
{
    return new_query_with(tally, "page-faults",
                          (struct hwtally_query_options){.recording = path, .flags = HWTALLY_REPLACE});
}

static double save_a_run(struct hwtally_query *query, size_t pages)
{
    struct hwtally_value values[MOST_VALUES];

    begin(query);
    work_touch(pages);
    end(query);
    assert_ok(hwtally_query_save(query, &test_error));
    read_values(query, values);
    assert_in_range(values[0].count, pages, pages + 200);
    return values[0].number;
}

static double record(struct hwtally *tally, const char *path, size_t pages)
{
    struct hwtally_query *query = new_saved_query(tally, path);
    double faults = save_a_run(query, pages);

    hwtally_query_free(query);
    return faults;
}

static const struct hwtally_value *find(const struct hwtally_report *report, const char *metric, const char *statistic)
{
    const struct hwtally_value *value;

    for (size_t i = 0; (value = hwtally_report_at(report, i)); i++)
        if (!value->scope && !strcmp(value->metric, metric) &&
            !strcmp(value->statistic ? value->statistic : "", statistic))
            return value;
    test_fail(__FILE__, __LINE__, "there is no %s %s", metric, statistic);
}

static void each_saved_result_is_a_run(void **state)
{
    struct hwtally_query *query = new_saved_query(*state, first);
    double least = save_a_run(query, 1000), most = save_a_run(query, 3000);
    struct hwtally_report *report;

    hwtally_query_free(query);
    assert_ok(hwtally_report_new(*state, (const char *[]){first, NULL}, NULL, &report, &test_error));
    assert_near(find(report, "page-faults", "")->number, (least + most) / 2, 0);
    assert_near(find(report, "page-faults", "min")->number, least, 0);
    assert_near(find(report, "page-faults", "max")->number, most, 0);
    assert_null(hwtally_report_warning_at(report, 0));
    hwtally_report_free(report);
}

static void files_are_merged_under_new_formulas(void **state)
{
    struct hwtally_report_options options = {sizeof options, .per = "rank", .more_metrics = "twice,task-clock"};
    double faults = record(*state, first, 1000) + record(*state, second, 2000);
    struct hwtally_report *report;

    assert_ok(hwtally_define(*state, "twice", "2 * page-faults", NULL, &test_error));
    assert_ok(hwtally_report_new(*state, (const char *[]){first, second, "/nowhere.hwt", NULL}, &options, &report,
                                 &test_error));
    assert_near(find(report, "twice", "")->number, 2 * faults, 0);
    assert_int_equal(find(report, "twice", "")->status, HWTALLY_STATUS_PARTIAL);
    assert_true(isnan(find(report, "task-clock", "")->number));
    assert_non_null(strstr(hwtally_report_warning_at(report, 0), "/nowhere.hwt"));
    hwtally_report_free(report);
}

static void ignore_sample(void *data, const struct hwtally_sample *sample)
{
    (void)data, (void)sample;
}

static void misuse_is_an_error(void **state)
{
    struct hwtally_query_options keeping = {sizeof keeping, .recording = first};
    struct hwtally_query *query = new_query(*state, "page-faults", 0);
    struct hwtally_report *report;

    assert_fails(hwtally_query_save(query, &test_error), HWTALLY_ERROR_STATE, "nothing to save");
    hwtally_query_free(query);
    query = new_saved_query(*state, first);
    assert_fails(hwtally_query_save(query, &test_error), HWTALLY_ERROR_STATE, "nothing to save");
    save_a_run(query, 1);
    hwtally_query_free(query);
    assert_fails(hwtally_query_new(*state, "page-faults", &keeping, &query, &test_error), HWTALLY_ERROR_INVALID,
                 "there already");

    assert_fails(hwtally_report_new(*state, (const char *[]){NULL}, NULL, &report, &test_error), HWTALLY_ERROR_INVALID,
                 "NULL");
    assert_fails(hwtally_report_new(*state, (const char *[]){"/nowhere.hwt", NULL}, NULL, &report, &test_error),
                 HWTALLY_ERROR_NOT_FOUND, "/nowhere.hwt");
    assert_null(report);
    assert_null(hwtally_report_at(report, 0));
    assert_ok(hwtally_report_new(*state, (const char *[]){first, NULL}, NULL, &report, &test_error));
    assert_fails(hwtally_report_samples(report, ignore_sample, NULL, &test_error), HWTALLY_ERROR_STATE, "no samples");
    hwtally_report_free(report);
}

static void saving_a_result_twice_does_not_make_two_runs(void **state)
{
    struct hwtally_query *query = new_saved_query(*state, first);

    save_a_run(query, 10);
    assert_fails(hwtally_query_save(query, &test_error), HWTALLY_ERROR_STATE, "nothing to save");
    save_a_run(query, 10);
    hwtally_query_free(query);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_with_context(each_saved_result_is_a_run),
        test_with_context(files_are_merged_under_new_formulas),
        test_with_context(misuse_is_an_error),
        test_with_context(saving_a_result_twice_does_not_make_two_runs),
    };

    close(mkstemp(first));
    close(mkstemp(second));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(first);
    unlink(second);
    return failures;
}
