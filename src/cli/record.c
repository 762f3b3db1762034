/* record.c: `hwtally record`: samples over time, of the machine and of a command or a process. */
#include <unistd.h>

#include "base/clock.h"
#include "cli/measurement.h"
#include "output/choice.h"

#define USUAL_INTERVAL_NS (100 * NS_PER_MS)

/* The first name that is free, so that no run is refused for, or replaces, the one before it. */
static int name_recording(struct arguments *arguments, struct hwtally_error *error)
{
    const char *name = "hwtally.hwt", *path;

    for (unsigned number = 2; name; name = arena_format(&arguments->arena, "hwtally-%u.hwt", number++)) {
        TRY(output_path(name, true, &arguments->arena, &path, error));
        if (arguments->force || access(path, F_OK) != 0)
            break;
    }
    arguments->is_output_ours = true;
    return name && LIST_PUSH(&arguments->arena, &arguments->outputs, name) ? 0 : FAIL_NO_MEMORY(error);
}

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
    return arguments->outputs.count || arguments->format ? 0 : name_recording(arguments, error);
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
