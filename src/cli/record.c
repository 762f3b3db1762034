/* record.c: `hwtally record`: samples over time, of the machine and of a command or a process. */
#include "base/clock.h"
#include "cli/measurement.h"

#define USUAL_INTERVAL_NS (100 * NS_PER_MS)

static int make_plan(struct arguments *arguments, struct measurement_plan *plan, struct hwtally_error *error)
{
    bool has_program = arguments->pid || (arguments->operands[0] && !arguments->all_cpus);
    struct hwtally_query_options *options = &plan->options;

    *plan = (struct measurement_plan){
        .verb = VERB_RECORD,
        .default_metrics = has_program ? "@program,@host,@gpu-telemetry" : "@host,@gpu-telemetry",
        .runs = 1,
        .options = {.flags = arguments->metrics.count ? 0 : HWTALLY_SKIP_UNSUPPORTED, .period_ns = USUAL_INTERVAL_NS}};
    if (arguments->interval)
        TRY(arguments_read_duration("-i", arguments->interval, &options->period_ns, error));
    if (arguments->count)
        TRY(arguments_read_count("-n", arguments->count, INT64_MAX, &options->sample_limit, error));
    if (arguments->duration)
        TRY(arguments_read_duration("-d", arguments->duration, &options->time_limit_ns, error));
    arguments->is_output_ours = !arguments->outputs.count && !arguments->format;
    return 0;
}

static int run_record(struct arguments *arguments)
{
    struct measurement_plan plan;
    struct hwtally_error error;

    return make_plan(arguments, &plan, &error) ? cli_fail(&error, EXIT_OWN_FAULT) : measurement_run(arguments, &plan);
}

const struct command record_command = {
    "record", VERB_RECORD, "samples over time, of the machine and of a command or a process",
    "[-e LIST] [-i 100ms] [-n COUNT] [-d 10s] [-p PID] [OPTIONS] [-- COMMAND...]\n\n"
    "Takes a sample at once, and then one each interval, until COMMAND ends, a limit is reached or\n"
    "Ctrl-C. It prints a summary, and without -o leaves the samples in hwtally.hwt.",
    run_record};
