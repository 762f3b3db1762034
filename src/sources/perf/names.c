/* names.c: sends a name to the family that knows it, and makes a counter of the answer. */
#include "sources/perf/names.h"

#include <stdio.h>

#include "base/text.h"
#include "model/limits.h"
#include "sources/perf/source.h"

int naming_add_part(struct naming *naming, struct event_part part)
{
    naming->found = true;
    return LIST_PUSH(&naming->perf->host->arena, &naming->event.parts, part) ? 0 : FAIL_NO_MEMORY(naming->error);
}

int naming_add_core_event(struct naming *naming, uint32_t type, uint64_t config)
{
    const struct pmu_list *cores = pmu_cores(naming->perf);

    naming->event.class = EVENT_CORE;
    if (cores->count <= 1)
        return naming_add_part(naming, (struct event_part){.type = type, .config = {config}});
    for (size_t i = 0; i < cores->count; i++) {
        const struct pmu *pmu = cores->at[i];
        /* A generic event names its PMU in the upper half of its config. */
        struct event_part part = {type, {config | (uint64_t)pmu->type << 32}, pmu};
        TRY(naming_add_part(naming, type == PERF_TYPE_RAW ? (struct event_part){pmu->type, {config}, pmu} : part));
    }
    return 0;
}

/* Cuts :u, :k or :uk from the end of a name, or the same letters after the closing slash of pmu/.../. */
static enum mode cut_modifier(char *name)
{
    char *mark = name + strlen(name);

    while (mark > name && strchr("uk", mark[-1]))
        mark--;
    size_t letters = strlen(mark);
    if (letters < 1 || letters > 2 || mark - name < 2 || !strchr(":/", mark[-1]))
        return MODE_UNSTATED;
    enum mode mode = (strchr(mark, 'u') ? MODE_USER : 0) | (strchr(mark, 'k') ? MODE_KERNEL : 0);
    mark[mark[-1] == ':' ? -1 : 0] = '\0';
    return mode;
}

static const struct block *block_for(struct perf *perf, const struct event *event)
{
    struct arena *arena = &perf->host->arena;

    if (event->class == EVENT_CORE && perf_is_offline(perf))
        perf->blocks[EVENT_CORE].slots = natives_chip(perf).slots;
    if (event->class != EVENT_OTHER_PMU)
        return &perf->blocks[event->class];
    const struct pmu *pmu = event->parts.at[0].pmu;
    struct block *block = map_get(&perf->other_blocks, pmu->name);
    if (block)
        return block;
    struct block made = {.name = pmu->name, .device = &perf->cpu, .slots = SLOTS_ASK_SOURCE, .rotates = true};
    block = arena_copy(arena, &made, 1, sizeof made);
    return block && map_put(&perf->other_blocks, arena, pmu->name, block) ? block : NULL;
}

static const char *identity_of(struct naming *naming)
{
    const struct event *event = &naming->event;
    struct arena *arena = &naming->perf->host->arena;

    if (!event->parts.count)
        return arena_format(arena, "perf %s %d", naming->name, (int)event->mode);
    const struct event_part *part = &event->parts.at[0];
    return arena_format(arena, "perf %04x %016llx %016llx %llx %x %zu %d", part->type,
                        (unsigned long long)part->config[0], (unsigned long long)part->config[1],
                        (unsigned long long)part->config[2], event->breakpoint_type, event->parts.count,
                        (int)event->mode);
}

static int make_counter(struct naming *naming)
{
    static const char *const cycles[] = {"cycles", "cycles:u", "cycles:k", "cycles:uk"};
    struct metric *metric = naming->metric;
    struct event *event = &naming->event;

    bool is_on_core = event->class == EVENT_CORE || event->class == EVENT_TOPDOWN;
    event->mode = naming->mode;
    event->lacks_a_core_type = is_on_core && event->parts.count && event->parts.count < pmu_cores(naming->perf)->count;
    metric->data_type = HWTALLY_TYPE_UINT64;
    metric->owner = event_counts_system_only(event) ? OWNER_HOST : OWNER_THREAD;
    if (metric->owner == OWNER_THREAD && !metric->cycles_active)
        metric->cycles_active = cycles[event->mode];
    metric->block = block_for(naming->perf, event);
    metric->identity = identity_of(naming);
    metric->encoding = arena_copy(&naming->perf->host->arena, event, 1, sizeof *event);
    return metric->block && metric->identity && metric->encoding ? 0 : FAIL_NO_MEMORY(naming->error);
}

/* `cycles:p` is a known event with a modifier that we lack, and must not pass for a tracepoint. */
static int refuse_other_modifiers(struct naming *naming)
{
    char base[LIMIT_NAME_BYTES + 1];
    struct naming trial = {.perf = naming->perf, .name = base, .metric = &(struct metric){0}};
    const char *colon = strchr(naming->name, ':');

    snprintf(base, sizeof base, "%.*s", colon ? (int)(colon - naming->name) : 0, naming->name);
    if (generic_find(&trial) || !trial.found || !colon || strpbrk(colon, ".["))
        return 0;
    return FAIL(naming->error, HWTALLY_ERROR_INVALID, "The modifiers are :u for user mode and :k for kernel mode.",
                "%s has no modifier '%.40s'", base, colon);
}

static int ask_families(struct naming *naming, enum search search)
{
    static int (*const quick[])(struct naming *) = {generic_find, pmu_event_find, tracepoint_find,
                                                    refuse_other_modifiers, NULL};
    static int (*const thorough[])(struct naming *) = {preset_find, pmu_bare_event_find, native_find, NULL};
    static int (*const any_case[])(struct naming *) = {native_find, tracepoint_find, NULL};

    for (int (*const *family)(struct naming *) = search == SEARCH_QUICK      ? quick
                                                 : search == SEARCH_THOROUGH ? thorough
                                                                             : any_case;
         *family && !naming->found; family++) {
        *naming->metric = (struct metric){.unit = "events"};
        TRY((*family)(naming));
    }
    return 0;
}

int perf_find(void *self, const char *name, enum search search, struct metric *metric, bool *found,
              struct hwtally_error *error)
{
    char base[LIMIT_NAME_BYTES + 1];
    struct naming naming = {
        .perf = self, .name = base, .any_case = search == SEARCH_ANY_CASE, .metric = metric, .error = error};

    snprintf(base, sizeof base, "%s", name);
    naming.mode = cut_modifier(base);
    TRY(ask_families(&naming, search));
    *found = naming.found;
    if (!naming.found)
        return 0;
    metric->name = arena_string(&naming.perf->host->arena, name);
    if (!metric->name || !metric->description)
        return FAIL_NO_MEMORY(error);
    return metric->variant_count || metric->absent.status ? 0 : make_counter(&naming);
}

/* Native events and presets are in capitals, apart from a PMU's prefix, so most globs need not load libpfm4. */
static bool may_match_capitals(const char *glob)
{
    return !glob || strstr(glob, "::") || !strpbrk(glob, "abcdefghijklmnopqrstuvwxyz");
}

void perf_list(void *self, struct name_visitor *visitor)
{
    struct perf *perf = self;

    if (visitor->families & FAMILY_COMMON)
        generic_list(perf, visitor);
    if (visitor->families & FAMILY_COMMON && !perf->host->chip)
        pmu_events_list(perf, visitor);
    if (visitor->families & FAMILY_PRESET && may_match_capitals(visitor->glob))
        presets_list(perf, visitor);
    if (visitor->families & FAMILY_NATIVE && may_match_capitals(visitor->glob))
        natives_list(perf, visitor);
    if (visitor->families & FAMILY_TRACEPOINT && !perf->host->chip)
        tracepoints_list(perf, visitor);
}
