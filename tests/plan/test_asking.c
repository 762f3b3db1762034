/* Planning for a block whose slots only its source knows, and the reference counter. */
#include <stdio.h>
#include <string.h>

#include "plan/plan.h"
#include "support/support.h"

enum {
    MOST_COUNTERS = 128
};

/* A PMU. Its counters are written a letter each: `c` and `i` have a fixed counter and may also take a general one, `g`
 * needs a general one, `W` needs two, and `s` is a software event on another block. */
struct pmu {
    unsigned general;
    bool has_watchdog; /* it counts cycles all the time */
    size_t questions;
    struct metric counters[MOST_COUNTERS];
    char identities[MOST_COUNTERS][8];
    const struct metric *pointers[MOST_COUNTERS];
    uint32_t positions[MOST_COUNTERS];
    struct index_list bundles[MOST_COUNTERS];
    struct plan_problem problem;
    struct arena arena;
    struct plan plan;
};

static const struct device cpu;
static const struct block core = {.name = "core", .device = &cpu, .slots = SLOTS_ASK_SOURCE};
static const struct block software = {.name = "software", .device = &cpu, .slots = SLOTS_UNLIMITED};

static bool has_room(const struct pmu *pmu, const struct metric *const *counters, size_t count)
{
    unsigned general = 0, cycles = pmu->has_watchdog, instructions = 0;

    for (size_t i = 0; i < count; i++) {
        char letter = counters[i]->name[0];
        general += letter == 'W'   ? 2
                   : letter == 'c' ? cycles++ > 0
                   : letter == 'i' ? instructions++ > 0
                                   : letter == 'g';
    }
    return general <= pmu->general;
}

static bool fits(void *data, const struct metric *const *counters, size_t count)
{
    struct pmu *pmu = data;

    for (size_t i = 0; i < count; i++)
        require(counters[i]->block == &core);
    pmu->questions++;
    return has_room(pmu, counters, count);
}

/* Each of `asked` is a metric of its own. The `references` follow them among the counters. */
static void set_up(struct pmu *pmu, const char *asked, const char *references)
{
    uint32_t bundle_count = (uint32_t)strlen(asked), count = bundle_count + (uint32_t)strlen(references);

    for (uint32_t i = 0; i < count; i++) {
        const char *letter = i < bundle_count ? &asked[i] : &references[i - bundle_count];
        char *name = pmu->identities[i];
        snprintf(name, sizeof pmu->identities[i], "%c%03u", *letter, i % MOST_COUNTERS);
        pmu->counters[i] = (struct metric){.name = name, .identity = name, .block = *letter == 's' ? &software : &core};
        pmu->pointers[i] = &pmu->counters[i];
        pmu->positions[i] = i;
        pmu->bundles[i] = (struct index_list){&pmu->positions[i], 1, 1};
    }
    pmu->problem = (struct plan_problem){.counters = pmu->pointers,
                                         .counter_count = count,
                                         .bundles = pmu->bundles,
                                         .bundle_count = bundle_count,
                                         .references = {&pmu->positions[bundle_count], count - bundle_count, 0},
                                         .fits = fits,
                                         .data = pmu};
}

static bool pass_holds(const struct plan *plan, size_t pass, uint32_t position)
{
    for (size_t i = 0; i < plan->passes[pass].count; i++)
        if (plan->passes[pass].at[i] == position)
            return true;
    return false;
}

static void solve(struct pmu *pmu, size_t passes)
{
    const struct plan *plan = &pmu->plan;

    assert_ok(plan_make(&pmu->problem, &pmu->arena, &pmu->plan, &test_error));
    assert_int_equal(plan->pass_count, passes);
    assert_int_equal(plan->lower_bound, passes);
    for (size_t pass = 0; pass < passes; pass++) {
        const struct metric *held[MOST_COUNTERS];
        for (size_t i = 0; i < plan->passes[pass].count; i++)
            held[i] = pmu->pointers[plan->passes[pass].at[i]];
        assert_true(has_room(pmu, held, plan->passes[pass].count));
        assert_true(plan->reference == NO_REFERENCE || pass_holds(plan, pass, plan->reference));
    }
    for (size_t i = 0; i < pmu->problem.bundle_count; i++)
        for (size_t k = 0; k < pmu->bundles[i].count; k++) {
            assert_true(pass_holds(plan, plan->pass_of[i][k], pmu->bundles[i].at[k]));
            assert_true(plan->is_split[i] || plan->pass_of[i][k] == plan->pass_of[i][0]);
        }
}

/* Gives the letter of the reference counter, or 0. */
static char expect(struct pmu *pmu, const char *asked, const char *references, size_t passes)
{
    set_up(pmu, asked, references);
    solve(pmu, passes);
    arena_free(&pmu->arena);
    return pmu->plan.reference == NO_REFERENCE ? 0 : pmu->identities[pmu->plan.reference][0];
}

static void what_fits_takes_one_question(void **state)
{
    struct pmu pmu = {.general = 4};

    (void)state;
    expect(&pmu, "ciggggss", "", 1);
    assert_int_equal(pmu.questions, 1);
}

static void a_watchdog_takes_the_fixed_counter_of_cycles(void **state)
{
    (void)state;
    expect(&(struct pmu){.general = 4, .has_watchdog = true}, "cigggg", "", 2);
    expect(&(struct pmu){.general = 4, .has_watchdog = true}, "igggg", "", 1);
    expect(&(struct pmu){.general = 4}, "cigggggggg", "", 2);
    expect(&(struct pmu){.general = 4, .has_watchdog = true}, "cigggggggg", "", 3);
}

/* Three metrics of 4 slots and three of 3 fill three passes of 7, where first fit takes four. WWWg fills a pass too,
 * but to conclude that a pass holds four counters would make four passes look the best. */
static void counters_that_take_two_slots_do_not_raise_the_bound(void **state)
{
    struct pmu pmu = {.general = 7};

    (void)state;
    set_up(&pmu, "WWWWWWggggggggg", "");
    for (size_t i = 0; i < 3; i++) {
        pmu.bundles[i] = (struct index_list){&pmu.positions[2 * i], 2, 2};
        pmu.bundles[3 + i] = (struct index_list){&pmu.positions[6 + 3 * i], 3, 3};
    }
    pmu.problem.bundle_count = 6;
    solve(&pmu, 3);
    arena_free(&pmu.arena);
}

static void a_metric_is_split_only_if_the_source_refuses_it(void **state)
{
    struct pmu pmu = {.general = 2};

    (void)state;
    set_up(&pmu, "cigggg", "");
    pmu.bundles[0] = (struct index_list){&pmu.positions[0], 4, 4};
    pmu.bundles[1] = (struct index_list){&pmu.positions[3], 3, 3};
    pmu.problem.bundle_count = 2;
    solve(&pmu, 2);
    assert_false(pmu.plan.is_split[0]);
    assert_true(pmu.plan.is_split[1]);
    arena_free(&pmu.arena);
}

static void the_reference_is_the_first_that_costs_no_pass(void **state)
{
    (void)state;
    assert_int_equal(expect(&(struct pmu){.general = 4}, "gggggggg", "is", 2), 'i');
    assert_int_equal(expect(&(struct pmu){.general = 4}, "gggggggg", "gs", 2), 's');
    assert_int_equal(expect(&(struct pmu){.general = 4}, "gggggg", "gs", 2), 'g'); /* 3 + 3, not 4 + 2 */
    assert_int_equal(expect(&(struct pmu){.general = 4}, "gggggggg", "g", 2), 0);
    assert_int_equal(expect(&(struct pmu){.general = 4}, "gggg", "is", 1), 0);
}

static void a_reference_that_was_asked_for_is_counted_once_a_pass(void **state)
{
    struct pmu pmu = {.general = 2};

    (void)state;
    set_up(&pmu, "igggg", "");
    pmu.problem.references = (struct index_list){&pmu.positions[0], 1, 1};
    solve(&pmu, 2);
    assert_int_equal(pmu.plan.reference, 0);
    assert_int_equal(pmu.plan.passes[0].count + pmu.plan.passes[1].count, 6);
    arena_free(&pmu.arena);
}

/* Another profiler starts, and leaves no room for two counters together. */
static bool fits_at_first(void *data, const struct metric *const *counters, size_t count)
{
    return fits(data, counters, count) && ((struct pmu *)data)->questions <= 3;
}

static void a_source_that_changes_its_mind_still_gets_a_plan(void **state)
{
    struct pmu pmu = {.general = 2};

    (void)state;
    set_up(&pmu, "gggg", "");
    pmu.bundles[0] = (struct index_list){&pmu.positions[0], 2, 2};
    pmu.bundles[1] = (struct index_list){&pmu.positions[2], 2, 2};
    pmu.problem.bundle_count = 2;
    pmu.problem.fits = fits_at_first;
    solve(&pmu, 2);
    arena_free(&pmu.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_fits_takes_one_question),
        cmocka_unit_test(a_watchdog_takes_the_fixed_counter_of_cycles),
        cmocka_unit_test(counters_that_take_two_slots_do_not_raise_the_bound),
        cmocka_unit_test(a_metric_is_split_only_if_the_source_refuses_it),
        cmocka_unit_test(the_reference_is_the_first_that_costs_no_pass),
        cmocka_unit_test(a_reference_that_was_asked_for_is_counted_once_a_pass),
        cmocka_unit_test(a_source_that_changes_its_mind_still_gets_a_plan),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
