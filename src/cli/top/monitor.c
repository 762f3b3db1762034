#include "cli/top/monitor.h"

#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "measure/query.h"
#include "sources/gpu/choice.h"
#include "sources/sources.h"

static int open_queries(struct monitor *monitor, struct arguments *arguments, struct hwtally_error *error)
{
    struct hwtally_query_options options = {.size = sizeof options,
                                            .flags = HWTALLY_MULTIPLEX | HWTALLY_DEDICATED,
                                            .target = HWTALLY_TARGET_SYSTEM,
                                            .gpus = arguments->gpus,
                                            .period_ns = monitor->period_ns,
                                            .on_sample = machine_take_sample,
                                            .sample_data = &monitor->machine};
    struct hwtally_query **queries = monitor->queries;
    const char *request = machine_request(&arguments->arena);

    if (!request)
        return FAIL_NO_MEMORY(error);
    TRY(hwtally_query_new(monitor->tally, request, &options, &queries[QUERY_OF_MACHINE], error));
    options.per = "cpu";
    options.on_sample = machine_take_cpus;
    TRY(hwtally_query_new(monitor->tally, host_metrics[HOST_BUSY], &options, &queries[QUERY_OF_CPUS], error));
    if (!arguments->metrics.count && !arguments->defines.count)
        return 0;
    options.per = NULL;
    options.on_sample = metric_lines_take_sample;
    options.sample_data = &monitor->metrics;
    TRY(setup_request(arguments, NULL, &request, error));
    TRY(hwtally_query_new(monitor->tally, request, &options, &queries[QUERY_OF_USER], error));
    return metric_lines_prepare(&monitor->metrics, queries[QUERY_OF_USER], &arguments->arena) ? 0
                                                                                              : FAIL_NO_MEMORY(error);
}

/* Under the context's lock. Not through hwtally_device_at, which would load libpfm4 to describe the CPU. */
static int find_devices(struct monitor *monitor, struct arguments *arguments, struct hwtally_error *error)
{
    const struct source_instance *source = monitor->tally->catalog.sources;
    struct machine *machine = &monitor->machine;
    const struct gpu_choice *choice;

    machine->cpu_name = host_cpu_name(&monitor->tally->host);
    while (source->source != &gpu_source)
        source++;
    TRY(gpu_choose(source, arguments->gpus, false, &choice, error));
    if (!(machine->cards = ARENA_NEW(&arguments->arena, struct card, choice->count)))
        return FAIL_NO_MEMORY(error);
    machine->card_count = choice->count;
    for (size_t i = 0; i < choice->count; i++) {
        machine->cards[i].number = choice->numbers[i];
        machine->cards[i].device = &gpu_source.device_at(source->self, (size_t)choice->numbers[i])->info;
    }
    return choice->count ? gpu_processes_open(source, arguments->gpus, &monitor->gpu_processes, error) : 0;
}

int monitor_open(struct monitor *monitor, struct arguments *arguments, uint64_t period_ns, struct hwtally_error *error)
{
    char host[HOST_NAME_MAX + 1] = "";

    monitor->period_ns = period_ns;
    TRY(setup_open(arguments, &monitor->tally, error));
    TRY(open_queries(monitor, arguments, error));
    pthread_mutex_lock(&monitor->tally->lock);
    int code = find_devices(monitor, arguments, error);
    pthread_mutex_unlock(&monitor->tally->lock);
    TRY(code);
    monitor->census.root = &monitor->tally->host.root;
    gethostname(host, sizeof host - 1);
    monitor->place = arguments->root ? arena_format(&arguments->arena, "--root %s", arguments->root)
                                     : arena_string(&arguments->arena, host);
    return monitor->place ? 0 : FAIL_NO_MEMORY(error);
}

static int sample_processes(struct monitor *monitor, struct hwtally_error *error)
{
    const struct gpu_process_list *lists = NULL;
    size_t count = 0;

    monitor->sampled_at = time(NULL);
    process_census_take(&monitor->census);
    if (monitor->gpu_processes)
        lists = gpu_processes_read(monitor->gpu_processes, monitor->period_ns, &count);
    return process_rows_join(&monitor->rows, &monitor->census, lists, count) ? 0 : FAIL_NO_MEMORY(error);
}

int monitor_start(struct monitor *monitor, struct hwtally_error *error)
{
    for (size_t i = 0; i < QUERIES; i++)
        if (monitor->queries[i])
            TRY(hwtally_query_begin(monitor->queries[i], error));
    return sample_processes(monitor, error);
}

int monitor_tend(struct monitor *monitor, struct wait_list *list, struct hwtally_error *error)
{
    uint64_t samples = monitor->machine.samples;

    for (size_t i = 0; i < QUERIES; i++)
        if (monitor->queries[i])
            query_do_upkeep(monitor->queries[i], clock_now_ns(), list);
    return monitor->machine.samples == samples ? 0 : sample_processes(monitor, error);
}

void monitor_close(struct monitor *monitor)
{
    gpu_processes_close(monitor->gpu_processes);
    for (size_t i = 0; i < QUERIES; i++)
        hwtally_query_free(monitor->queries[i]);
    hwtally_close(monitor->tally);
    arena_free(&monitor->machine.sample_arena);
    arena_free(&monitor->machine.cpus_arena);
    arena_free(&monitor->metrics.sample_arena);
    arena_free(&monitor->rows.arena);
    process_census_free(&monitor->census);
}
