/* perf.c: the columns and units of `perf stat -x`, for the scripts that read them:
 * [CPUn,]value,unit,event,[spread,]run time,percent running,metric,metric's unit */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "output/output.h"
#include "output/terminal.h"

static bool is_clock(const struct hwtally_value *value)
{
    char name[sizeof "task-clock:"];

    snprintf(name, sizeof name, "%.*s", (int)strcspn(value->metric, ":"), value->metric);
    return !strchr(value->metric, '.') &&
           (text_equal_any_case(name, "task-clock") || text_equal_any_case(name, "cpu-clock"));
}

static bool is_user_mode_only(const struct hwtally_value *value)
{
    return value->status == HWTALLY_STATUS_PARTIAL && text_starts_with(value->reason, REASON_USER_MODE_ONLY);
}

/* The format has no mark for any other gap in a count, so such a count is withheld. */
static struct hwtally_value as_shown(const struct hwtally_value *value)
{
    struct hwtally_value shown = *value;

    if (value->status == HWTALLY_STATUS_PARTIAL && !is_user_mode_only(value)) {
        shown.status = HWTALLY_STATUS_NOT_COUNTED;
        value_clear_number(&shown);
    }
    return shown;
}

static double cpu_of(const struct hwtally_value *value)
{
    const struct hwtally_scope_entry *entry = hwtally_scope_at(value->scope, 0);

    return entry && text_equal(entry->key, "cpu") ? entry->number : -1;
}

/* The rows that perf's last two columns divide by, for one CPU or for the total. NaN where there is none. */
struct divisors {
    double seconds, cycles, branches;
};

static bool is_named(const struct hwtally_value *value, const char *name, const char *alias)
{
    return text_equal(value->metric, name) || text_equal(value->metric, alias);
}

/* By CPU number plus one, for the caller to free; NULL when memory runs out. */
static struct divisors *find_divisors(const struct results *results)
{
    const struct hwtally_value *end = results->values + results->value_count;
    size_t count = 1;

    for (const struct hwtally_value *row = results->values; row < end; row++)
        if (status_has_number(row->status) && cpu_of(row) + 2 > (double)count)
            count = (size_t)(cpu_of(row) + 2);
    struct divisors *all = calloc(count, sizeof *all);
    for (size_t i = 0; all && i < count; i++)
        all[i] = (struct divisors){NAN, NAN, NAN};
    for (const struct hwtally_value *row = results->values; all && row < end; row++) {
        if (row->statistic || !status_has_number(row->status))
            continue;
        struct divisors *divisors = &all[(size_t)(cpu_of(row) + 1)];
        if (is_clock(row))
            divisors->seconds = as_shown(row).number;
        else if (is_named(row, "cycles", "cpu-cycles"))
            divisors->cycles = as_shown(row).number;
        else if (is_named(row, "branches", "branch-instructions"))
            divisors->branches = as_shown(row).number;
    }
    return all;
}

/* What perf derives in its last two columns. */
static void put_shadow(const struct output *output, const struct results *results, const struct divisors *all,
                       const struct hwtally_value *value)
{
    static const char *const rates[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    struct divisors divisors =
        all && status_has_number(value->status) ? all[(size_t)(cpu_of(value) + 1)] : (struct divisors){NAN, NAN, NAN};
    double seconds = divisors.seconds, number = NAN;
    const char *unit = "";
    int digits = 3;

    if (is_clock(value)) {
        number = value->number / results->seconds;
        unit = "CPUs utilized";
    } else if (text_equal(value->metric, "instructions")) {
        number = value->number / divisors.cycles;
        unit = "insn per cycle";
        digits = 2;
    } else if (is_named(value, "cycles", "cpu-cycles")) {
        number = value->number / seconds / 1e9;
        unit = "GHz";
    } else if (text_equal(value->metric, "branch-misses")) {
        number = 100 * value->number / divisors.branches;
        unit = "of all branches";
        digits = 2;
    } else if (text_equal(value->unit, "events")) {
        size_t step = 0;
        for (number = value->number / seconds; number >= 1000 && step + 1 < COUNT_OF(rates); step++)
            number /= 1000;
        unit = rates[step];
    }
    if (isfinite(number))
        fprintf(output->file, "%.*f%s%s", digits, number, output->separator, unit);
    else
        fputs(output->separator, output->file);
}

static void put_number_and_unit(const struct output *output, const struct hwtally_value *value)
{
    bool in_ns = text_equal(value->metric, "duration_time"), is_count = false;
    const char *unit = is_clock(value)                     ? "msec"
                       : in_ns                             ? "ns"
                       : text_equal(value->unit, "joules") ? "Joules"
                                                           : value->unit;
    char text[NUMBER_TEXT_SIZE];

    if (text_equal(unit, "events") || text_equal(unit, "cycles") || text_equal(unit, "instructions")) {
        is_count = true;
        unit = "";
    }
    if (!status_has_number(value->status))
        fputs(value->status >= HWTALLY_STATUS_DENIED ? "<not supported>" : "<not counted>", output->file);
    else if (is_clock(value))
        fprintf(output->file, "%.2f", value->number * 1e3);
    else if (in_ns || (is_count && value->type != HWTALLY_TYPE_UINT64))
        fprintf(output->file, "%.0f", in_ns ? value->number * 1e9 : value->number);
    else
        fputs(value_text(value, text), output->file);
    fprintf(output->file, "%s%s%s", output->separator, unit, output->separator);
}

static void put_row(const struct output *output, const struct results *results, const struct divisors *divisors,
                    size_t index)
{
    const struct hwtally_value shown = as_shown(&results->values[index]), *value = &shown;
    const struct hwtally_value *stddev = results_statistic(results, index, "stddev");
    const char *separator = output->separator;
    FILE *file = output->file;

    if (cpu_of(value) >= 0)
        fprintf(file, "CPU%.0f%s", cpu_of(value), separator);
    put_number_and_unit(output, value);
    terminal_put(file, value->metric);
    /* The format has no status. As in perf, the name says that kernel mode was left out. */
    if (is_user_mode_only(value))
        fputs(":u", file);
    if (results->runs > 1) /* the standard error of the mean, as a share of it */
        fprintf(file, "%s%.2f%%", separator,
                stddev && value->number != 0 ? 100 * stddev->number / sqrt(results->runs) / fabs(value->number) : 0);
    fprintf(file, "%s%" PRIu64 "%s%.2f%s", separator, value->counted_ns, separator,
            status_has_number(value->status)         ? 100 * value->coverage
            : value->status >= HWTALLY_STATUS_DENIED ? 100
                                                     : 0,
            separator);
    put_shadow(output, results, divisors, value);
    fputc('\n', file);
}

static void write_results(const struct output *output, const struct results *results)
{
    struct divisors *divisors = find_divisors(results);

    for (size_t i = 0; i < results->value_count; i++) {
        const struct hwtally_value *value = &results->values[i];
        size_t next = i + 1;
        while (next < results->value_count && results->values[next].statistic)
            next++;
        /* perf has no total above its rows for each CPU, and a script that adds those up would count it twice. */
        bool is_broken_down =
            next < results->value_count && !value->scope && text_equal(results->values[next].metric, value->metric);
        if (!value->statistic && !is_broken_down)
            put_row(output, results, divisors, i);
    }
    free(divisors);
}

const struct format perf_format = {.name = "perf", .write_results = write_results, .write_summary = write_results};
