/* Sub-metrics that hwtally computes from NVIDIA's base values, against NVIDIA's own.
 *
 * An export seldom has a counter's plain value, its peak and its unit's cycles. What is missing is solved from one of
 * the counter's other rows, and that row is then not among those checked. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "formula/planted.h"

enum {
    MOST_INSTANCES = 1024
};

struct row {
    const char *metric;
    double value;
    bool is_input;
};

struct kernel {
    struct arena arena;
    LIST_OF(struct row *) rows;
    struct map by_name, bases_done;
    size_t checked;
};

/* What is not known is NaN. */
struct counter {
    const char *name;
    double instances, active, elapsed, sum, least, most, peak;
};

static void read_kernel(const char *path, long number, struct kernel *kernel)
{
    FILE *file = fopen(path, "r");
    char line[512];

    require(file && fgets(line, sizeof line, file));
    while (fgets(line, sizeof line, file)) {
        char *value = line, *its_kernel = strsep(&value, ","), *metric = strsep(&value, ",");
        struct row *row = ARENA_NEW(&kernel->arena, struct row, 1);
        require(row && value);
        *row = (struct row){arena_string(&kernel->arena, metric), strtod(value, NULL), false};
        if (strtol(its_kernel, NULL, 10) == number)
            require(LIST_PUSH(&kernel->arena, &kernel->rows, row) &&
                    map_put(&kernel->by_name, &kernel->arena, row->metric, row));
    }
    fclose(file);
}

static double look_up(struct kernel *kernel, const char *name, const char *ending)
{
    const struct row *row = map_get(&kernel->by_name, arena_format(&kernel->arena, "%s%s", name, ending));

    return row ? row->value : NAN;
}

/* If *known is NaN, makes it `factor` times the row to the power of 1 or -1. */
static void solve(struct kernel *kernel, double *known, const char *name, const char *ending, double factor, int power)
{
    struct row *row = map_get(&kernel->by_name, arena_format(&kernel->arena, "%s%s", name, ending));

    if (!isnan(*known) || !row || isnan(factor) || (power < 0 && row->value == 0))
        return;
    *known = power < 0 ? factor / row->value : factor * row->value;
    row->is_input = true;
}

static double count_instances(struct kernel *kernel, const char *unit)
{
    double count = NAN;

    if (text_equal(unit, "sm__") || text_equal(unit, "l1tex__"))
        return look_up(kernel, "device__attribute_multiprocessor_count", "");
    if (text_equal(unit, "smsp__"))
        return 4 * look_up(kernel, "device__attribute_multiprocessor_count", "");
    solve(kernel, &count, unit, "cycles_elapsed.avg", look_up(kernel, unit, "cycles_elapsed.sum"), -1);
    return round(count);
}

static struct counter solve_counter(struct kernel *kernel, const char *name, double seconds)
{
    const char *unit = arena_substring(&kernel->arena, name, (size_t)(strstr(name, "__") - name) + 2);
    struct counter c = {name,
                        count_instances(kernel, unit),
                        look_up(kernel, unit, "cycles_active.avg"),
                        look_up(kernel, unit, "cycles_elapsed.avg"),
                        NAN,
                        NAN,
                        NAN,
                        NAN};

    solve(kernel, &c.elapsed, unit, "cycles_elapsed.avg.per_second", seconds, 1);
    solve(kernel, &c.sum, name, ".sum", 1, 1);
    if (isnan(c.instances) && isnan(c.elapsed)) /* one instance then stands for all, with the cycles of all */
        solve(kernel, &c.elapsed, name, ".avg.per_cycle_elapsed", c.sum, -1);
    double n = isnan(c.instances) ? 1 : c.instances;
    solve(kernel, &c.sum, name, ".avg", c.instances, 1);
    solve(kernel, &c.sum, name, ".avg.per_cycle_active", c.instances * c.active, 1);
    solve(kernel, &c.least, name, ".min", 1, 1);
    solve(kernel, &c.least, name, ".min.per_cycle_active", c.active, 1);
    solve(kernel, &c.most, name, ".max", 1, 1);
    solve(kernel, &c.most, name, ".max.per_cycle_active", c.active, 1);
    solve(kernel, &c.peak, name, ".avg.peak_sustained", 1, 1);
    if (text_starts_with(name, "dram__bytes"))
        solve(kernel, &c.peak, "dram__bytes", ".sum.peak_sustained", 1 / n, 1);
    solve(kernel, &c.peak, name, ".avg.pct_of_peak_sustained_active", 100 * c.sum / n / c.active, -1);
    solve(kernel, &c.peak, name, ".avg.pct_of_peak_sustained_elapsed", 100 * c.sum / n / c.elapsed, -1);
    return c;
}

static bool has_inputs(const struct counter *c, const char *suffix)
{
    bool is_extreme = text_starts_with(suffix, ".min") || text_starts_with(suffix, ".max");
    bool is_peak_alone = text_ends_with(suffix, ".peak_sustained");

    if (strstr(suffix, "peak") && isnan(c->peak))
        return false;
    if (is_peak_alone)
        return !isnan(c->instances);
    if (isnan(c->sum) || (is_extreme && isnan(c->least + c->most + c->instances)))
        return false;
    if (text_ends_with(suffix, "_active") || text_ends_with(suffix, "_elapsed"))
        return !isnan(text_ends_with(suffix, "_active") ? c->active : c->elapsed);
    return text_starts_with(suffix, ".sum") || !isnan(c->instances);
}

static void check_row(struct kernel *kernel, struct hwtally *tally, const char *name, const struct plant *plants,
                      const struct row *row)
{
    struct bound bound = bind_plants(tally, name, plants);
    double ours = evaluate_bound(&bound);

    if (!(fabs(ours - row->value) <= 1e-9 * fabs(row->value)))
        test_fail(__FILE__, __LINE__, "%s is %.17g, not %.17g", row->metric, ours, row->value);
    kernel->checked++;
}

static void check_counter(struct kernel *kernel, const char *name)
{
    double seconds = look_up(kernel, "gpu__time_duration", ".sum") / 1e9;
    struct counter c = solve_counter(kernel, name, seconds);
    size_t count = isnan(c.instances) ? 1 : (size_t)c.instances;
    double values[MOST_INSTANCES], active[MOST_INSTANCES], elapsed[MOST_INSTANCES];
    bool has_extremes = count > 2 && !isnan(c.least + c.most);

    require(count <= MOST_INSTANCES);
    for (size_t i = 0; i < count; i++) {
        double other = has_extremes ? (c.sum - c.least - c.most) / (double)(count - 2) : c.sum / (double)count;
        values[i] = has_extremes && i < 2 ? (i ? c.most : c.least) : other;
        active[i] = c.active;
        elapsed[i] = c.elapsed;
    }
    const struct plant plants[] = {
        {"c", {values, count}}, {"a", {active, count}}, {"e", {elapsed, count}}, {"duration", {&seconds, 1}}, {0}};
    struct hwtally *tally = open_with(arena_format(
        &kernel->arena,
        "{hwtally: 1, blocks: [{name: U, instances: %zu, cycles: {active: a, elapsed: e}}], counters: ["
        "{name: a, block: U, event: 0}, {name: e, block: U, event: 1}, {name: c, block: U, event: 2, peak: %.17g}]}",
        count, isnan(c.peak) ? 0 : c.peak));
    for (size_t i = 0; i < kernel->rows.count; i++) {
        const struct row *row = kernel->rows.at[i];
        const char *suffix = strchr(row->metric, '.');
        if (suffix && text_span_is(row->metric, (size_t)(suffix - row->metric), name) && !row->is_input &&
            has_inputs(&c, suffix))
            check_row(kernel, tally, arena_format(&kernel->arena, "c%s", suffix), plants, row);
    }
    hwtally_close(tally);
}

static size_t check_file(const char *path, long kernels)
{
    size_t checked = 0;

    for (long number = 0; number < kernels; number++) {
        struct kernel kernel = {0};
        read_kernel(path, number, &kernel);
        for (size_t i = 0; i < kernel.rows.count; i++) {
            const char *metric = kernel.rows.at[i]->metric;
            const char *base = arena_substring(&kernel.arena, metric, strcspn(metric, "."));
            if (map_get(&kernel.bases_done, base) || !strstr(base, "__"))
                continue;
            require(map_put(&kernel.bases_done, &kernel.arena, base, base));
            check_counter(&kernel, base);
        }
        checked += kernel.checked;
        arena_free(&kernel.arena);
    }
    return checked;
}

static void counters_match_on_three_gpus(void **state)
{
    (void)state;
    assert_int_equal(check_file(reference_file("nvidia/a40.exact.csv"), 5), 154);
    assert_int_equal(check_file(reference_file("nvidia/gh200.exact.csv"), 1), 26);
    assert_int_equal(check_file(reference_file("nvidia/rtx3070.exact.csv"), 1), 19);
}

/* Each member is planted with its own percentage, as one instance with a peak of 1 over 100 cycles. */
static void check_throughput(struct kernel *kernel, const char *name, char *members)
{
    const char *counters = "{name: e, block: U, event: 0}", *names = "";
    struct plant plants[64] = {PLANT("e", 100)};
    double shares[COUNT_OF(plants)];
    size_t count = 1;

    for (char *member; (member = strsep(&members, ","));) {
        require(count < COUNT_OF(plants) - 1);
        shares[count] = look_up(kernel, member, "");
        if (isnan(shares[count])) /* the other chip's alone */
            continue;
        plants[count] = (struct plant){arena_format(&kernel->arena, "m%zu", count), {&shares[count], 1}};
        counters =
            arena_format(&kernel->arena, "%s, {name: m%zu, block: U, event: %zu, peak: 1}", counters, count, count);
        names = arena_format(&kernel->arena, "%sm%zu, ", names, count++);
    }
    struct hwtally *tally = open_with(arena_format(
        &kernel->arena,
        "{hwtally: 1, blocks: [{name: U, cycles: e}], counters: [%s], metrics: [{name: t, members: [%s]}]}", counters,
        names));
    const struct row *row = map_get(&kernel->by_name, name);
    require(row);
    check_row(kernel, tally, arena_format(&kernel->arena, "t%s", strchr(name, '.')), plants, row);
    hwtally_close(tally);
}

/* Only the H800's export lists members, and the GH200 has the same architecture. */
static void throughputs_match_on_the_gh200(void **state)
{
    struct kernel kernel = {0};
    char line[8192];

    (void)state;
    FILE *file = fopen(reference_file("nvidia/h800.ui-export.csv"), "r");
    require(file);
    read_kernel(reference_file("nvidia/gh200.exact.csv"), 0, &kernel);
    while (fgets(line, sizeof line, file)) {
        char *rest = line, *label = strsep(&rest, ":"), *name = strsep(&rest, ",");
        if (text_equal(label, "breakdown") && strsep(&rest, "\""))
            check_throughput(&kernel, name, strsep(&rest, "\""));
    }
    fclose(file);
    assert_int_equal(kernel.checked, 8);
    arena_free(&kernel.arena);
}

/* The second ratio's inputs are both per active cycle, which cancels. */
static size_t check_ratios(const char *path, long kernels)
{
    static const char *const ratios[][3] = {
        {"lts__t_sector_hit_rate.pct", "lts__t_sectors_lookup_hit.sum", "lts__t_sectors.sum"},
        {"smsp__average_warp_latency_per_inst_issued.ratio", "smsp__warps_active.avg.per_cycle_active",
         "smsp__issue_active.avg.per_cycle_active"},
    };
    struct hwtally *tally =
        open_with("{hwtally: 1, blocks: [{name: U}], metrics: [{name: r, formula: a / b, max_rate: 1}],"
                  " counters: [{name: a, block: U, event: 0}, {name: b, block: U, event: 1}]}");
    size_t checked = 0;

    for (long number = 0; number < kernels; number++) {
        struct kernel kernel = {0};
        read_kernel(path, number, &kernel);
        for (size_t i = 0; i < COUNT_OF(ratios); i++) {
            const struct plant plants[] = {
                PLANT("a", look_up(&kernel, ratios[i][1], "")), PLANT("b", look_up(&kernel, ratios[i][2], "")), {0}};
            const struct row *row = map_get(&kernel.by_name, ratios[i][0]);
            require(row);
            check_row(&kernel, tally, arena_format(&kernel.arena, "r%s", strchr(row->metric, '.')), plants, row);
        }
        checked += kernel.checked;
        arena_free(&kernel.arena);
    }
    hwtally_close(tally);
    return checked;
}

static void ratios_match_where_their_inputs_were_exported(void **state)
{
    (void)state;
    assert_int_equal(check_ratios(reference_file("nvidia/a40.exact.csv"), 5), 10);
    assert_int_equal(check_ratios(reference_file("nvidia/rtx3070.exact.csv"), 1), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_match_on_three_gpus),
        cmocka_unit_test(throughputs_match_on_the_gh200),
        cmocka_unit_test(ratios_match_where_their_inputs_were_exported),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
