/* From a backend's answers to readings. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "sources/gpu/metrics.h"
#include "sources/gpu/series.h"
#include "support/support.h"

static const struct gpu_answer asleep = {GPU_NO_NUMBER, .condition = {HWTALLY_STATUS_ASLEEP, "asleep; wait"}};
static const struct gpu_answer absent = {GPU_NO_NUMBER, .condition = {HWTALLY_STATUS_UNSUPPORTED, "absent; go on"}};

static struct reading share_at(struct series *series, double total, uint64_t ms)
{
    return series_gauge(series, &(struct gpu_answer){GPU_TOTAL, .value = total, .clock_ns = ms * NS_PER_MS}, 100);
}

static void a_total_becomes_the_mean_over_its_own_clock(void **state)
{
    struct series series = {0};

    (void)state;
    assert_string_equal(share_at(&series, 500, 1000).condition.reason, nothing_before.reason);
    assert_string_equal(share_at(&series, 500, 1000).condition.reason, nothing_new.reason);
    struct reading reading = share_at(&series, 510, 1250);
    assert_int_equal(reading.condition.status, HWTALLY_STATUS_OK);
    assert_near(reading.real, 40, 1e-9);
    assert_int_equal(reading.running_ns, 250 * NS_PER_MS);
}

static void a_reset_or_a_gap_starts_a_fresh_baseline(void **state)
{
    struct series series = {0};

    (void)state;
    share_at(&series, 500, 1000);
    assert_int_equal(share_at(&series, 3, 2000).condition.status, HWTALLY_STATUS_NOT_COUNTED);
    assert_near(share_at(&series, 13, 3000).real, 10, 1e-9);
    assert_int_equal(share_at(&series, 20, 50).condition.status, HWTALLY_STATUS_NOT_COUNTED);
    assert_near(share_at(&series, 50, 1050).real, 30, 1e-9);
    assert_int_equal(series_gauge(&series, &asleep, 100).condition.status, HWTALLY_STATUS_ASLEEP);
    assert_string_equal(share_at(&series, 51, 9000).condition.reason, nothing_before.reason);
}

static void a_share_is_never_past_100(void **state)
{
    struct series series = {0};

    (void)state;
    share_at(&series, 0, 1000);
    assert_true(share_at(&series, 103, 2000).real == 100);
    assert_int_equal(share_at(&series, 900, 3000).condition.status, HWTALLY_STATUS_NOT_COUNTED);
    assert_near(share_at(&series, 950, 4000).real, 50, 1e-9);
    const double impossible[] = {65535, -1, NAN, INFINITY};
    for (size_t i = 0; i < COUNT_OF(impossible); i++) {
        struct gpu_answer level = {GPU_LEVEL, .value = impossible[i]};
        assert_int_equal(series_gauge(&series, &level, 100).condition.status, HWTALLY_STATUS_FAILED);
    }
}

static struct reading energy_from(struct series *series, double watts, uint64_t ms)
{
    return series_counter(series, &(struct gpu_answer){GPU_LEVEL, .value = watts}, ms * NS_PER_MS);
}

static void levels_are_integrated_but_not_across_a_gap(void **state)
{
    struct series series = {0};

    (void)state;
    energy_from(&series, 100, 1000);
    struct reading reading = energy_from(&series, 200, 3000);
    assert_int_equal(reading.condition.status, HWTALLY_STATUS_ESTIMATED);
    assert_near(reading.real, 300, 1e-9);
    series_counter(&series, &asleep, 4000 * NS_PER_MS);
    energy_from(&series, 50, 60000);
    reading = energy_from(&series, 70, 61000);
    assert_near(reading.real, 360, 1e-9);
    assert_int_equal(reading.running_ns, 3 * NS_PER_SECOND);
}

static void a_counter_whose_clock_stands_or_falls_has_no_reading(void **state)
{
    struct series series = {0};
    struct gpu_answer answer = {GPU_TOTAL, .value = 7, .clock_ns = 500};

    (void)state;
    struct reading reading = series_counter(&series, &answer, 1);
    assert_true(reading.real == 7 && reading.running_ns == 500);
    assert_string_equal(series_counter(&series, &answer, 2).condition.reason, nothing_new.reason);
    answer.clock_ns = 20;
    assert_non_null(strstr(series_counter(&series, &answer, 3).condition.reason, "reset"));
}

static struct gpu_answer committed(struct gpu_answer used, struct gpu_answer shared)
{
    struct gpu_snapshot snapshot = {.answers = {[GPU_MEMORY_USED] = used, [GPU_MEMORY_SHARED] = shared}};

    return gpu_answer_for(&snapshot, GPU_MEMORY_COMMITTED);
}

static void committed_memory_adds_the_kinds_that_the_gpu_has(void **state)
{
    const struct gpu_answer five = {GPU_LEVEL, .value = 5}, two = {GPU_LEVEL, .value = 2};

    (void)state;
    assert_true(committed(five, two).value == 7);
    assert_true(committed(five, absent).form == GPU_LEVEL && committed(five, absent).value == 5);
    assert_true(committed(absent, two).form == GPU_LEVEL && committed(absent, two).value == 2);
    assert_int_equal(committed(five, asleep).form, GPU_NO_NUMBER);
    assert_int_equal(committed(asleep, two).form, GPU_NO_NUMBER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_total_becomes_the_mean_over_its_own_clock),
        cmocka_unit_test(a_reset_or_a_gap_starts_a_fresh_baseline),
        cmocka_unit_test(a_share_is_never_past_100),
        cmocka_unit_test(levels_are_integrated_but_not_across_a_gap),
        cmocka_unit_test(a_counter_whose_clock_stands_or_falls_has_no_reading),
        cmocka_unit_test(committed_memory_adds_the_kinds_that_the_gpu_has),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
