/* stat.c: `hwtally stat`: totals for a command, a process or the whole machine. */
#include "base/clock.h"
#include "cli/measurement.h"

enum {
    MOST_RUNS = 1000000,
    LONGEST_INTERVAL_MS = 1000000000
};

static int check_arguments(const struct arguments *arguments, struct hwtally_error *error)
{
    bool has_command = arguments->operands[0] != NULL;

    if (!has_command && !arguments->pid && !arguments->all_cpus)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Give a command, as in `hwtally stat -- ./app`, or use -p PID or -a.",
                    "there is nothing to measure");
    if (!has_command && (arguments->runs || arguments->replay))
        return FAIL(error, HWTALLY_ERROR_INVALID, "Give one after --.", "%s needs a command to run again",
                    arguments->runs ? "-r" : "--replay");
    if (arguments->replay && arguments->multiplex_period)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Use one of them.",
                    "--replay does not multiplex, so --multiplex-period has no meaning with it");
    if (arguments->interval_ms && (arguments->runs || arguments->replay))
        return FAIL(error, HWTALLY_ERROR_INVALID, "Use one of them.",
                    "-I follows one run over time, and %s makes several", arguments->runs ? "-r" : "--replay");
    return 0;
}

/* A script that reads -x expects the rows that perf gives. */
static const char *default_metrics(const struct arguments *arguments)
{
#define PERF_ROWS "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"
    if (arguments->separator)
        return arguments->all_cpus ? "cpu-clock," PERF_ROWS : "task-clock," PERF_ROWS;
    return arguments->all_cpus ? "@system" : "@default";
}

static int make_plan(const struct arguments *arguments, struct measurement_plan *plan, struct hwtally_error *error)
{
    uint64_t interval_ms = 0;

    *plan = (struct measurement_plan){.verb = VERB_STAT, .default_metrics = default_metrics(arguments), .runs = 1};
    TRY(check_arguments(arguments, error));
    if (arguments->runs)
        TRY(arguments_read_count("-r", arguments->runs, MOST_RUNS, &plan->runs, error));
    if (arguments->interval_ms)
        TRY(arguments_read_count("-I", arguments->interval_ms, LONGEST_INTERVAL_MS, &interval_ms, error));
    plan->options.period_ns = interval_ms * NS_PER_MS;
    plan->shows_samples = interval_ms != 0;
    return 0;
}

static int run_stat(struct arguments *arguments)
{
    struct measurement_plan plan;
    struct hwtally_error error;

    return make_plan(arguments, &plan, &error) ? cli_fail(&error, EXIT_OWN_FAULT) : measurement_run(arguments, &plan);
}

const struct command stat_command = {
    "stat", VERB_STAT, "totals for a command, a process or the whole machine",
    "[-e LIST] [-p PID | -a] [--per KEYS] [-r N] [OPTIONS] [-- COMMAND...]\n\n"
    "Measures COMMAND and all that it starts. With -p or -a it measures that, for as long as COMMAND\n"
    "runs, or until Ctrl-C. Results go to standard error, and the exit status is the command's.",
    run_stat};
