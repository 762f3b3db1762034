/* list.c: `hwtally list`: what can be measured. */
#include <limits.h>

#include "cli/destinations.h"

struct list_run {
    struct hwtally *tally;
    struct hwtally_list *list;
    struct destinations destinations;
    struct hwtally_error error;
};

static int find_metrics(struct arguments *arguments, struct list_run *run, struct listing *listing)
{
    struct hwtally_list_options options = {.size = sizeof options,
                                           .flags = (arguments->hidden ? HWTALLY_LIST_HIDDEN : 0) |
                                                    (arguments->fold ? HWTALLY_LIST_FOLD_THREADS : 0) |
                                                    (arguments->pid ? 0 : HWTALLY_LIST_NO_THREADS)};
    uint64_t pid = 0;
    const char *patterns = NULL;

    if (arguments->pid)
        TRY(arguments_read_count("-p", arguments->pid, INT_MAX, &pid, &run->error));
    options.pid = (int64_t)pid;
    if (pid && !arguments->operands[0] && !arguments->metrics.count &&
        !LIST_PUSH(&arguments->arena, &arguments->metrics, "/perf{thread#*}/task-clock"))
        return FAIL_NO_MEMORY(&run->error);
    for (char **operand = arguments->operands; *operand; operand++)
        if (!LIST_PUSH(&arguments->arena, &arguments->metrics, *operand))
            return FAIL_NO_MEMORY(&run->error);
    if (arguments->metrics.count)
        arguments->defines.count = 0;
    if (arguments->metrics.count || arguments->defines.count || arguments->catalogs.count)
        TRY(setup_request(arguments, arguments->defines.count ? NULL : "@catalog", &patterns, &run->error));
    listing->is_of_everything = !patterns && !arguments->chip;
    TRY(hwtally_list_new(run->tally, patterns, &options, &run->list, &run->error));
    listing->shows_one = patterns && !hwtally_list_at(run->list, 1);
    if (!listing->shows_one)
        return 0;
    hwtally_list_free(run->list);
    options.flags |= HWTALLY_LIST_DETAILS;
    return hwtally_list_new(run->tally, patterns, &options, &run->list, &run->error);
}

static int list(struct arguments *arguments, struct list_run *run)
{
    struct listing listing = {0};
    const char *set;

    TRY(setup_open(arguments, &run->tally, &run->error));
    TRY(destinations_open(arguments, VERB_LIST, stdout, &run->destinations, &run->error));
    TRY(find_metrics(arguments, run, &listing));
    listing.list = run->list;
    for (size_t i = 0; listing.is_of_everything && (set = hwtally_set_at(run->tally, i)); i++)
        if (!LIST_PUSH(&arguments->arena, &listing.sets, set))
            return FAIL_NO_MEMORY(&run->error);
    return destinations_write(&run->destinations, &(struct document){.listing = &listing}, &run->error);
}

static int run_list(struct arguments *arguments)
{
    struct list_run run = {0};
    int status = list(arguments, &run) ? cli_fail(&run.error, EXIT_BAD_CALL) : 0;

    destinations_close(&run.destinations);
    hwtally_list_free(run.list);
    hwtally_close(run.tally);
    return status;
}

const struct command list_command = {
    "list", VERB_LIST, "what can be measured here, or on another chip",
    "[PATTERN...] [OPTIONS]\n\n"
    "Lists metrics, and calls one available only if it really opens. A PATTERN is a name, a glob, a long\n"
    "form or a set, such as @presets or @native. One metric is shown with its formula, inputs and suffixes.",
    run_list};
