#include "sources/perf/arm.h"

#include "base/text.h"
#include "sources/perf/names.h"

enum {
    CODE_MASK = 0xffff, /* the kernel ignores the rest */
    /* Every kernel has names for the codes between these. Later ones depend on its version. */
    FIRST_NAMED_CODE = 0x01,
    LAST_NAMED_CODE = 0x2d,
    CHAIN_CODE = 0x1e, /* has no name, as it counts nothing alone */
};

static bool surely_lacks(const struct root *root, const struct pmu *pmu, uint64_t code)
{
    struct arena scratch = {0};
    struct string_list names = {0};
    bool lacks = (text_starts_with(pmu->name, "armv8_") || text_starts_with(pmu->name, "armv9_")) &&
                 code >= FIRST_NAMED_CODE && code <= LAST_NAMED_CODE && code != CHAIN_CODE &&
                 root_list(root, &scratch, &names, PMU_FOLDER "/%s/events", pmu->name) && names.count;

    for (size_t i = 0; lacks && i < names.count; i++) {
        char terms[64];
        uint64_t named;
        lacks = root_read(root, terms, sizeof terms, PMU_FOLDER "/%s/events/%s", pmu->name, names.at[i]) &&
                text_starts_with(terms, "event=") && text_to_u64(terms + strlen("event="), &named) && named != code;
    }
    arena_free(&scratch);
    return lacks;
}

struct condition arm_event_condition(struct perf *perf, const struct metric *counter)
{
    const struct event *event = event_of(counter);
    const struct pmu *pmu = NULL;

    /* pmu/event=N/ is taken at its word, since a PMU may have more events than it owns up to. */
    if (event->class != EVENT_CORE || strchr(counter->name, '/') || !pmu_cores(perf)->count)
        return (struct condition){0};
    for (const struct event_part *part = event->parts.at; part < event->parts.at + event->parts.count; part++) {
        pmu = part->pmu ? part->pmu : pmu_cores(perf)->at[0];
        uint64_t code = part->config[0] & CODE_MASK;
        if ((part->type != PERF_TYPE_RAW && part->type != pmu->type) || !surely_lacks(&perf->host->root, pmu, code))
            return (struct condition){0};
    }
    return pmu ? host_condition(perf->host, HWTALLY_STATUS_UNSUPPORTED,
                                "the PMU says that it lacks the event, which would read 0; `hwtally list` shows those "
                                "that it has, and %s/event=CODE/ counts it all the same",
                                pmu->name)
               : (struct condition){0};
}
