/* source.c: the source `perf`: the kernel's perf events, under the names of perf, libpfm4 and PAPI. */
#include "sources/perf/source.h"

#include "sources/perf/names.h"
#include "sources/sources.h"

static void *create(struct host *host)
{
    struct perf *perf = ARENA_NEW(&host->arena, struct perf, 1);

    if (!perf)
        return NULL;
    *perf = (struct perf){
        .host = host,
        .blocks = {[EVENT_SOFTWARE] = {.name = "software", .slots = SLOTS_UNLIMITED},
                   [EVENT_TRACEPOINT] = {.name = "tracepoint", .slots = SLOTS_UNLIMITED},
                   [EVENT_BREAKPOINT] = {.name = "breakpoint", .slots = SLOTS_ASK_SOURCE},
                   [EVENT_CORE] = {.name = "cpu", .slots = SLOTS_ASK_SOURCE, .rotates = true},
                   [EVENT_TOPDOWN] = {.name = "topdown", .slots = SLOTS_UNLIMITED}},
    };
    for (size_t i = 0; i < COUNT_OF(perf->blocks); i++)
        perf->blocks[i].device = &perf->cpu;
    return perf;
}

static const struct device *device_at(void *self, size_t index)
{
    struct perf *perf = self;

    if (index > 0)
        return NULL;
    if (!perf->cpu_is_described) {
        struct cpu_chip chip = natives_chip(perf);
        const char *name = chip.is_offline ? NULL : host_cpu_name(perf->host);
        perf->cpu.info = (struct hwtally_device){
            .kind = HWTALLY_DEVICE_CPU,
            .present = !chip.is_offline,
            .name = name                                                                 ? name
                    : chip.description && (chip.is_offline || !*perf->host->root.prefix) ? chip.description
                                                                                         : "CPU",
            .chip = chip.name,
            .units = chip.is_offline ? 0 : (unsigned)host_cpus(perf->host)->count,
        };
        perf->cpu_is_described = true;
    }
    return &perf->cpu;
}

static void list_chips(void *self, struct name_visitor *visitor)
{
    natives_list_chips(self, visitor);
}

const struct source perf_source = {
    .name = "perf",
    .alias = "papi",
    .sampling = HWTALLY_SAMPLING_SPAN | HWTALLY_SAMPLING_STREAM,
    .create = create,
    .diagnose = perf_diagnose,
    .device_at = device_at,
    .list_chips = list_chips,
    .list = perf_list,
    .find = perf_find,
    .offer = perf_offer,
    .fits = perf_fits,
    .open = perf_open,
    .begin = perf_begin,
    .end = perf_end,
    .read = perf_read,
    .watch = perf_watch,
    .tend = perf_tend,
    .split = perf_split,
    .close = perf_close,
};
