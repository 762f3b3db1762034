/* stat.c: `hwtally stat`: totals for a command, a process or the whole machine. */
#include <limits.h>

#include "base/clock.h"
#include "cli/destinations.h"
#include "cli/signals.h"
#include "measure/repeat.h"
#include "output/terminal.h"

enum {
    MOST_RUNS = 1000000
};

struct stat_run {
    struct arguments *arguments;
    struct hwtally *tally;
    struct hwtally_query *query;
    struct destinations destinations;
    struct hwtally_value *values;
    struct repeats repeats;
    struct results results;
    uint64_t runs;
    unsigned launches;
    bool statuses_differ, first_run_was_cut;
    int failure_status; /* the exit status for an error */
    struct hwtally_error error;
};

static int check_arguments(const struct arguments *arguments, struct hwtally_error *error)
{
    bool has_command = arguments->operands[0] != NULL;

    if (!has_command && !arguments->pid && !arguments->all_cpus)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Give a command, as in `hwtally stat -- ./app`, or use -p PID or -a.",
                    "there is nothing to measure");
    if (arguments->pid && arguments->all_cpus)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Use one of them.", "-p and -a both say what to measure");
    if (!has_command && (arguments->runs || arguments->replay))
        return FAIL(error, HWTALLY_ERROR_INVALID, "Give one after --.", "%s needs a command to run again",
                    arguments->runs ? "-r" : "--replay");
    if (arguments->replay && arguments->multiplex_period)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Use one of them.",
                    "--replay does not multiplex, so --multiplex-period has no meaning with it");
    return 0;
}

static int read_options(struct stat_run *run, struct hwtally_query_options *options)
{
    struct arguments *arguments = run->arguments;
    uint64_t pid = 0;

    TRY(check_arguments(arguments, &run->error));
    if (arguments->runs)
        TRY(arguments_read_count("-r", arguments->runs, MOST_RUNS, &run->runs, &run->error));
    if (arguments->pid)
        TRY(arguments_read_count("-p", arguments->pid, INT_MAX, &pid, &run->error));
    if (arguments->multiplex_period)
        TRY(arguments_read_duration("--multiplex-period", arguments->multiplex_period, &options->multiplex_period_ns,
                                    &run->error));
    options->pid = (int)pid;
    options->target = pid                   ? HWTALLY_TARGET_PROCESS
                      : arguments->all_cpus ? HWTALLY_TARGET_SYSTEM
                                            : HWTALLY_TARGET_COMMAND;
    options->flags = HWTALLY_DEDICATED | HWTALLY_TOTALS_ONLY | (arguments->strict ? HWTALLY_STRICT : 0) |
                     (arguments->replay ? HWTALLY_CHECK_PASSES : HWTALLY_MULTIPLEX);
    run->results.command = arguments->operands[0] ? arguments->operands : NULL;
    run->results.subject = pid                   ? arena_format(&arguments->arena, "process %d", (int)pid)
                           : arguments->all_cpus ? "all CPUs"
                                                 : NULL;
    if (arguments->per_cpu && !LIST_PUSH(&arguments->arena, &arguments->per, "cpu"))
        return FAIL_NO_MEMORY(&run->error);
    return setup_join(&arguments->arena, &arguments->per, &options->per, &run->error);
}

/* A script that reads -x expects the rows that perf gives. */
static const char *default_metrics(const struct arguments *arguments)
{
#define PERF_ROWS "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"
    if (arguments->separator)
        return arguments->all_cpus ? "cpu-clock," PERF_ROWS : "task-clock," PERF_ROWS;
    return arguments->all_cpus ? "@system" : "@default";
}

static int prepare(struct stat_run *run)
{
    struct hwtally_query_options options = {.size = sizeof options};
    struct arguments *arguments = run->arguments;
    const char *request;

    TRY(read_options(run, &options));
    TRY(setup_open(arguments, &run->tally, &run->error));
    TRY(setup_request(arguments, default_metrics(arguments), &request, &run->error));
    TRY(hwtally_query_new(run->tally, request, &options, &run->query, &run->error));
    run->results.passes = hwtally_query_passes_left(run->query);
    run->values = ARENA_NEW(&arguments->arena, struct hwtally_value, hwtally_query_value_count(run->query));
    if (!run->values)
        return FAIL_NO_MEMORY(&run->error);
    return destinations_open(arguments, VERB_STAT, stderr, &run->destinations, &run->error);
}

/* Until the process ends, or we are told to stop. */
static int watch(struct stat_run *run)
{
    TRY(hwtally_query_begin(run->query, &run->error));
    while (!signals_caught())
        if (hwtally_query_follow(run->query, 200 * NS_PER_MS, NULL, NULL) == HWTALLY_OK)
            return 0;
    return hwtally_query_end(run->query, &run->error);
}

static int launch(struct stat_run *run)
{
    int pid, status, code = hwtally_query_launch(run->query, run->results.command, &pid, &run->error);

    if (code == HWTALLY_ERROR_CANNOT_RUN || code == HWTALLY_ERROR_NO_COMMAND)
        run->failure_status = code == HWTALLY_ERROR_NO_COMMAND ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    TRY(code);
    signals_pass_to(pid);
    do
        code = hwtally_query_follow(run->query, HWTALLY_FOREVER, &status, &run->error);
    while (code == HWTALLY_ERROR_NOT_READY);
    signals_pass_to(0);
    TRY(code);
    run->statuses_differ |= run->launches++ && status != run->results.exit_status;
    if (!run->results.exit_status) /* the first failure is the one to report */
        run->results.exit_status = status;
    return 0;
}

static int warn(struct stat_run *run, const char *warning)
{
    const char *kept = arena_string(&run->arguments->arena, warning);

    return kept && LIST_PUSH(&run->arguments->arena, &run->results.warnings, kept) ? 0 : FAIL_NO_MEMORY(&run->error);
}

static int measure_once(struct stat_run *run)
{
    size_t count = hwtally_query_value_count(run->query);

    do
        TRY(run->results.command ? launch(run) : watch(run));
    while (hwtally_query_passes_left(run->query) && !signals_caught());
    TRY(hwtally_query_skip_passes(run->query, &run->error));
    if (signals_caught() && run->repeats.runs) /* a run that was cut short would spoil the mean */
        return 0;
    run->first_run_was_cut = signals_caught() != 0;
    TRY(hwtally_query_read(run->query, HWTALLY_WAIT, run->values, count, &run->error));
    if (hwtally_query_warning_at(run->query, 0) && !run->results.warnings.count)
        TRY(warn(run, hwtally_query_warning_at(run->query, 0)));
    run->results.seconds += (hwtally_query_read_seconds(run->query) - run->results.seconds) / (run->repeats.runs + 1);
    return repeats_add(&run->repeats, run->values, count) ? 0 : FAIL_NO_MEMORY(&run->error);
}

/* csv, jsonl and perf's format have no place for a warning. */
static void show_unwritten_warnings(const struct stat_run *run)
{
    for (size_t i = 0; i < run->destinations.count; i++) {
        const struct destination *destination = &run->destinations.at[i];
        if (destination->output.file == stderr &&
            (destination->format == &table_format || destination->format == &json_format))
            return;
    }
    for (size_t i = 0; i < run->results.warnings.count; i++) {
        fputs("hwtally: warning: ", stderr);
        terminal_put(stderr, run->results.warnings.at[i]);
        fputc('\n', stderr);
    }
}

static int report(struct stat_run *run)
{
    if (run->repeats.runs < run->runs)
        TRY(warn(run, run->first_run_was_cut
                          ? "the first run was cut short; the values are of what it did until then"
                          : "the repeats were cut short; the values are those of the runs before that"));
    else if (run->statuses_differ)
        TRY(warn(run, "the runs ended with different exit statuses; check that they did the same work"));
    if (!repeats_finish(&run->repeats, &run->results))
        return FAIL_NO_MEMORY(&run->error);
    int code = destinations_write(&run->destinations, &(struct document){.results = &run->results}, &run->error);
    show_unwritten_warnings(run);
    return code;
}

static int measure(struct stat_run *run)
{
    int code = 0;

    TRY(prepare(run));
    signals_catch();
    do
        code = measure_once(run);
    while (!code && run->repeats.runs < run->runs && !signals_caught());
    if (!code)
        return report(run);
    if (run->repeats.runs) { /* what was measured before the failure is still worth having */
        struct hwtally_error failure = run->error;
        report(run);
        run->error = failure;
    }
    return code;
}

static int run_stat(struct arguments *arguments)
{
    struct stat_run run = {
        .arguments = arguments, .repeats = {.arena = &arguments->arena}, .runs = 1, .failure_status = EXIT_OWN_FAULT};
    int status = measure(&run) ? cli_fail(&run.error, run.failure_status) : run.results.exit_status;

    destinations_close(&run.destinations);
    hwtally_query_free(run.query);
    hwtally_close(run.tally);
    return status;
}

const struct command stat_command = {
    "stat", VERB_STAT, "totals for a command, a process or the whole machine",
    "[-e LIST] [-p PID | -a] [-r N] [OPTIONS] [-- COMMAND...]\n\n"
    "Measures COMMAND and all that it starts. With -p or -a it measures that, for as long as COMMAND\n"
    "runs, or until Ctrl-C. Results go to standard error, and the exit status is the command's.",
    run_stat};
