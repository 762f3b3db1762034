/* Formulas, roll-ups and sub-metrics on planted readings. Each answer is worked out in its row. */
#include <math.h>
#include <stdlib.h>

#include "formula/planted.h"

static const char catalog[] = "hwtally: 1\n"
                              "constants: {lanes: 32}\n"
                              "blocks:\n"
                              "  - {name: SM, instances: 4, cycles: {active: active, elapsed: elapsed}}\n"
                              "  - {name: L2, instances: 5, cycles: clock}\n"
                              "  - {name: TOP, instances: 1}\n"
                              "counters:\n"
                              "  - {name: inst, block: SM, event: 0, unit: instructions, peak: 2}\n"
                              "  - {name: active, block: SM, event: 1, unit: cycles}\n"
                              "  - {name: elapsed, block: SM, event: 2, unit: cycles}\n"
                              "  - {name: hits, block: SM, event: 3, unit: events, peak: 1}\n"
                              "  - {name: misses, block: SM, event: 4, unit: events}\n"
                              "  - {name: heat, block: SM, event: 5, unit: celsius, kind: gauge}\n"
                              "  - {name: moved, block: L2, event: 0, unit: bytes, peak: lanes}\n"
                              "  - {name: l2-hits, block: L2, event: 1, unit: events}\n"
                              "  - {name: clock, block: TOP, event: 0, unit: cycles}\n"
                              "  - {name: energy, block: TOP, event: 1, unit: joules}\n"
                              "  - {name: odd/name, block: TOP, event: 2}\n"
                              "metrics:\n"
                              "  - {name: lookups, formula: hits + misses, peak: 4, cycles: elapsed}\n"
                              "  - {name: hit_rate, formula: hits / lookups, max_rate: 1}\n"
                              "  - {name: width, formula: inst / hits, max_rate: lanes}\n"
                              "  - {name: touched, formula: misses * 64, unit: bytes}\n"
                              "  - {name: stalled, formula: clock - active}\n"
                              "  - {name: ticks, formula: elapsed, peak: 1, cycles: ticks}\n"
                              "  - {name: all_hits, formula: hits + l2-hits}\n"
                              "  - {name: total, formula: inst.sum}\n"
                              "  - {name: second, formula: 'inst[1]'}\n"
                              "  - {name: whole_chip, formula: energy}\n"
                              "  - {name: sm_load, members: [inst, hits]}\n"
                              "  - {name: load, members: [sm_load, moved]}\n";

static const struct plant plants[] = {
    PLANT("inst", 100, 700, 300, 500),       /* sum 1600, mean 400 */
    PLANT("active", 100, 400, 200, 300),     /* mean 250 */
    PLANT("elapsed", 990, 1010, 1000, 1000), /* mean 1000 */
    PLANT("hits", 90, 10, 60, 40),
    PLANT("misses", 10, 290, 140, 160),
    PLANT("heat", 40, 50, 60, 90),
    PLANT("moved", 100, 200, 300, 400, 31000), /* sum 32000 */
    PLANT("l2-hits", 1, 2, 3, 4, 5),
    PLANT("clock", 2000),
    PLANT("energy", 30),
    PLANT("odd/name", 7),
    PLANT("duration", 2),
    PLANT("frame.duration", 5),     /* 2500 cycles */
    PLANT("region.duration", 0.25), /* 125 cycles */
    {0},
};

static struct hwtally *tally;

struct answer {
    const char *formula;
    double number;
    const char *unit;
};

static void check_name(const char *name, const struct answer *answer)
{
    struct bound bound = bind_plants(tally, name, plants);
    double number = evaluate_bound(&bound);
    bool is_right = isnan(answer->number) ? isnan(number)
                                          : fabs(number - answer->number) <= 1e-14 * fabs(answer->number) &&
                                                !signbit(number) == !signbit(answer->number);

    if (!is_right || !text_equal(bound.compiled.unit, answer->unit))
        test_fail(__FILE__, __LINE__, "%s gives %.17g '%s', not %.17g '%s'", answer->formula, number,
                  bound.compiled.unit, answer->number, answer->unit);
}

static void check_formulas(const struct answer *answers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_ok(hwtally_define(tally, "x", answers[i].formula, NULL, &test_error));
        check_name("x", &answers[i]);
    }
}

static void arithmetic_follows_the_usual_rules(void **state)
{
    static const struct answer answers[] = {
        {"1 + 2 * 3", 7, ""},
        {"(1 + 2) * 3", 9, ""},
        {"10 - 3 - 2", 5, ""},
        {"24 / 4 / 2", 3, ""},
        {"7 / 2", 3.5, ""},
        {"2-1", 1, ""},
        {"-2 * -3 - --1", 5, ""},
        {"1e3 + .5 + 0x10", 1016.5, ""},
        {"0 * -1", 0, ""},
        {"min(3, 1, 2, 5) + max(3, 9, 4)", 10, ""},
        {"(1 < 2) + (2 < 2) * 2 + (2 <= 2) * 4 + (3 <= 2) * 8", 5, ""},
        {"(3 > 2) + (2 > 2) * 2 + (2 >= 2) * 4 + (1 >= 2) * 8", 5, ""},
        {"(2 == 2) + (1 == 2) * 2 + (1 != 2) * 4 + (2 != 2) * 8", 5, ""},
        {"1 + 1 == 2", 1, ""},
        {"if(0, 1, 2) + if(-1, 10, 20)", 12, ""},
        {"1 +\r\n\t2", 3, ""},
        {"lanes / 2", 16, ""},
    };

    (void)state;
    check_formulas(answers, COUNT_OF(answers));
}

static void a_division_by_zero_stays_undefined_unless_it_is_not_chosen(void **state)
{
    static const struct answer answers[] = {
        {"1 / 0", NAN, ""},
        {"1 / (1 / 0)", NAN, ""},
        {"0 * (1 / 0)", NAN, ""},
        {"min(1 / 0, 1)", NAN, ""},
        {"min(1, 1 / 0)", NAN, ""},
        {"max(1 / 0, 1)", NAN, ""},
        {"max(1, 1 / 0)", NAN, ""},
        {"1 / 0 > 1", NAN, ""},
        {"1 / 0 != 1", NAN, ""},
        {"if(1 / 0, 1, 2)", NAN, ""},
        {"if(1, 1 / 0, 2)", NAN, ""},
        {"if(0, 1 / 0, 2)", 2, ""},
        {"1 / (1e308 * 10)", NAN, ""},
    };

    (void)state;
    check_formulas(answers, COUNT_OF(answers));
}

static void units_are_carried_through(void **state)
{
    static const struct answer answers[] = {
        {"moved / duration", 16000, "bytes / second"},
        {"1 / duration", 0.5, "1 / second"},
        {"energy / duration", 15, "watts"},
        {"moved * hits / (clock * clock)", 1.6, "(bytes * events) / cycle^2"},
        {"hits / misses", 200.0 / 600, ""},
        {"moved + 1", 32001, "bytes"},
        {"1 - moved", -31999, "bytes"},
        {"max(5, moved)", 32000, "bytes"},
        {"moved > 5", 1, ""},
        {"if(hits > 0, moved / hits, 0)", 160, "bytes / event"},
        {"misses * 64", 38400, ""},
        {"touched + moved", 70400, "bytes"},
        {"l2-hits - hits", -185, "events"},
        {"`odd/name` + `odd/name`.per_second * duration", 14, ""},
    };

    (void)state;
    check_formulas(answers, COUNT_OF(answers));
}

static void every_roll_up_has_every_sub_metric_of_a_counter(void **state)
{
    static const struct {
        const char *name;
        double value, peak;
    } rollups[] = {{"", 1600, 8}, {".sum", 1600, 8}, {".avg", 400, 2}, {".min", 100, 2}, {".max", 700, 2}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rollups); i++) {
        double v = rollups[i].value, p = rollups[i].peak;
        const struct answer answers[] = {
            {"", v, "instructions"},
            {".per_second", v / 2, "instructions / second"},
            {".per_cycle_active", v / 250, "instructions / cycle"},
            {".per_cycle_elapsed", v / 1000, "instructions / cycle"},
            {".per_cycle_in_frame", v / 2500, "instructions / cycle"},
            {".per_cycle_in_region", v / 125, "instructions / cycle"},
            {".peak_sustained", p, "instructions / cycle"},
            {".peak_sustained_active", p * 250, "instructions"},
            {".peak_sustained_elapsed", p * 1000, "instructions"},
            {".peak_sustained_frame", p * 2500, "instructions"},
            {".peak_sustained_region", p * 125, "instructions"},
            {".peak_sustained_active.per_second", p * 250 / 2, "instructions / second"},
            {".peak_sustained_elapsed.per_second", p * 1000 / 2, "instructions / second"},
            {".peak_sustained_frame.per_second", p * 2500 / 2, "instructions / second"},
            {".peak_sustained_region.per_second", p * 125 / 2, "instructions / second"},
            {".pct_of_peak_sustained_active", 100 * v / (p * 250), "percent"}, /* 140 for .max: never clamped */
            {".pct_of_peak_sustained_elapsed", 100 * v / (p * 1000), "percent"},
            {".pct_of_peak_sustained_frame", 100 * v / (p * 2500), "percent"},
            {".pct_of_peak_sustained_region", 100 * v / (p * 125), "percent"},
        };
        for (size_t k = 0; k < COUNT_OF(answers); k++)
            check_name(arena_format(&tally->host.arena, "inst%s%s", rollups[i].name, answers[k].formula), &answers[k]);
    }
}

static void ratios_throughputs_and_instances(void **state)
{
    static const struct answer answers[] = {
        {"hit_rate", 0.25, ""}, /* of the sums: the mean of the instances' own rates is 0.36 */
        {"hit_rate.ratio", 0.25, ""},
        {"hit_rate.pct", 25, "percent"},
        {"width.ratio", 8, "instructions / event"},
        {"width.max_rate", 32, "instructions / event"},
        {"width.pct", 25, "percent"},
        {"sm_load", 20, "percent"},                                                         /* inst 20, hits 5 */
        {"sm_load.min.pct_of_peak_sustained_active", 20, "percent"},                        /* inst 20, hits 4 */
        {"load.avg.pct_of_peak_sustained_elapsed", 20, "percent"},                          /* moved 10 */
        {"load.max.pct_of_peak_sustained_elapsed", 100 * 31000.0 / (32 * 2000), "percent"}, /* inst 35 */
        {"sm_load[1]", 100 * 700.0 / (2 * 1010), "percent"},
        {"lookups.max", 300, "events"}, /* not 90 + 290 */
        {"lookups.min", 100, "events"},
        {"lookups.avg.per_second", 100, "events / second"},
        {"lookups.pct_of_peak_sustained_elapsed", 100 * 800.0 / (4 * 4 * 1000), "percent"},
        {"stalled.max", 1900, "cycles"},
        {"ticks.max.pct_of_peak_sustained_elapsed", 101, "percent"},
        {"heat", 60, "celsius"},
        {"heat.sum", 240, "celsius"},
        {"heat.max", 90, "celsius"},
        {"all_hits", 215, "events"},
        {"inst[2]", 300, "instructions"},
        {"SM[3]:0", 500, "instructions"},
        {"inst[1].per_cycle_active", 700.0 / 400, "instructions / cycle"},
        {"inst[1].peak_sustained", 2, "instructions / cycle"},
        {"hit_rate[0].pct", 90, "percent"},
        {"moved[2].per_cycle_elapsed", 0.15, "bytes / cycle"}, /* the one clock serves each instance */
        {"stalled[3]", 1700, "cycles"},
        {"inst.max / inst.avg", 1.75, ""},
    };

    (void)state;
    check_formulas(answers, COUNT_OF(answers));
}

static void what_has_no_meaning_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"moved + duration", "cannot add unlike units: bytes and seconds, at column 7"},
        {"moved - hit_rate", "cannot subtract unlike units: bytes and a pure number"},
        {"min(moved, hits)", "cannot compare unlike units: bytes and events"},
        {"inst.per_second < inst", "instructions / second and instructions"},
        {"if(1, moved, hits)", "cannot choose between unlike units: bytes and events"},
        {"hit_rate.avg", "hit_rate has no .avg"},
        {"hit_rate.per_second", "that is for a counter, and this is a ratio"},
        {"heat.per_second", "that is for a counter, and this is a gauge"},
        {"inst.pct", "that is for a ratio, and this is a counter"},
        {"misses.peak_sustained", "gives no peak"},
        {"energy.per_cycle_active", "names no counter of active cycles"},
        {"load.per_second", "a throughput has only the pct_of_peak forms"},
        {"all_hits.avg", "cannot pair 4 instances with 5"},
        {"inst[4]", "inst has no instance 4"},
        {"clock[1]", "clock has no"},
        {"whole_chip[1]", "has no instances"},
        {"total[1]", "has no instances"},
        {"total.max", "has no instances"},
        {"second[2]", "has no instances"},
        {"lanes[1]", "has no instances"},
        {"duration[0]", "has no instances"},
        {"duration.max", "has no instances"},
        {"x + 1", "circular: x -> x"},
    };
    struct compiled compiled;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(hwtally_define(tally, "x", cases[i][0], NULL, &test_error));
        assert_fails(compile_name(tally, "x", &compiled), HWTALLY_ERROR_INVALID, cases[i][1]);
    }
    assert_ok(hwtally_define(tally, "x", "duration", "bytes", &test_error));
    assert_fails(compile_name(tally, "x", &compiled), HWTALLY_ERROR_INVALID, "'bytes', but its formula gives seconds");
}

static void syntax_errors_give_their_column(void **state)
{
    static const char *const cases[][2] = {
        {"", "ends too soon, at column 1"},
        {"a + * b", "at column 5\n    a + * b\n        ^"},
        {"(a + b", "not closed, at column 7"},
        {"a + b)", "not opened, at column 6"},
        {"a b", "expected an operator, at column 3"},
        {"1,5", "expected an operator, at column 2"},
        {"4k", "neither a number nor a name, at column 1"},
        {"1e999", "too large, at column 1"},
        {"1 + sqrt(a)", "no such function, at column 5"},
        {"min(a)", "NAME.min or NAME.max, at column 6"},
        {"if(a, b)", "a condition and two values, at column 8"},
        {"if(a, b, c, d)", "a condition and two values, at column 11"},
        {"a < b < c", "cannot be chained, at column 7"},
        {"a\xc2\xa0+ b", "not ASCII and needs retyping, at column 2"},
        {"a + `b", "not closed, at column 5"},
        {"`\xc3\xa9\xc3\xa9` $", "at column 6\n    `\xc3\xa9\xc3\xa9` $\n         ^"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(hwtally_define(tally, "x", cases[i][0], NULL, &test_error), HWTALLY_ERROR_INVALID, cases[i][1]);
}

static volatile size_t allocations;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name): others' names
#ifdef HWTALLY_SANITIZE
void __sanitizer_malloc_hook(const volatile void *memory, size_t size);
void __sanitizer_malloc_hook(const volatile void *memory, size_t size)
{
    (void)memory, (void)size;
    allocations++;
}
#else
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size), *__libc_realloc(void *old, size_t size);

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    allocations++;
    return __libc_realloc(old, size);
}
#endif
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

static void evaluating_allocates_nothing(void **state)
{
    (void)state;
    assert_ok(hwtally_define(tally, "x", "if(load > 5, stalled.max / lookups.avg, 0)", NULL, &test_error));
    allocations = 0;
    struct bound bound = bind_plants(tally, "x", plants);
    require(allocations > 0); /* so they are being counted */
    allocations = 0;
    double number = evaluate_bound(&bound);
    require(allocations == 0);
    assert_near(number, 1900.0 / 200, 0);
}

static int set_up(void **state)
{
    (void)state;
    tally = open_with(catalog);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_follows_the_usual_rules),
        cmocka_unit_test(a_division_by_zero_stays_undefined_unless_it_is_not_chosen),
        cmocka_unit_test(units_are_carried_through),
        cmocka_unit_test(every_roll_up_has_every_sub_metric_of_a_counter),
        cmocka_unit_test(ratios_throughputs_and_instances),
        cmocka_unit_test(what_has_no_meaning_is_refused),
        cmocka_unit_test(syntax_errors_give_their_column),
        cmocka_unit_test(evaluating_allocates_nothing),
    };
    int failures = cmocka_run_group_tests(tests, set_up, NULL);

    hwtally_close(tally);
    return failures;
}
