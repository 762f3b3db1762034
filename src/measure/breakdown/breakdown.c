#include <stdlib.h>

#include "base/text.h"
#include "measure/breakdown/folding.h"
#include "model/label.h"

void folding_add(struct folding *folding, struct hwtally_value value)
{
    struct value_list *values = folding->values;

    if (values->count == values->capacity) {
        size_t capacity = values->capacity ? 2 * values->capacity : 64;
        struct hwtally_value *wider = reallocarray(values->at, capacity, sizeof *wider);
        if (!wider) {
            folding->is_out_of_memory = true;
            return;
        }
        *values = (struct value_list){wider, values->count, capacity};
    }
    values->at[values->count++] = value;
}

static struct part part_of(const struct member *member, bool own, bool among_ranks)
{
    const struct entry *entry = own ? &member->own : &member->all;

    return (struct part){.bindings = member->sheet->bindings,
                         .amounts = entry->amounts,
                         .timings = entry->timings,
                         .pass_count = member->sheet->of.recording->pass_count,
                         .thread = member->thread ? member->thread->number : 0,
                         .is_repeat = among_ranks ? member->sheet->is_repeat : NULL};
}

static struct hwtally_value evaluate_parts(struct folding *folding, size_t count, struct hwtally_value value)
{
    if (evaluator_reserve(&folding->evaluator, folding->item, folding->parts, count, &folding->scratch))
        evaluate_item(&folding->evaluator, folding->item, folding->parts, count, &value);
    else
        folding->is_out_of_memory = true;
    return value;
}

struct hwtally_value folding_evaluate(struct folding *folding, struct member_range members, bool own,
                                      struct hwtally_value blank)
{
    for (size_t i = 0; i < members.count; i++) {
        folding->parts[i] = part_of(members.at[i], own, members.count > 1);
        folding->parts[i].span = folding->spans_run ? members.at[i]->sheet->of.run->entries.at[0].timings : NULL;
    }
    return evaluate_parts(folding, members.count, blank);
}

/* ---- What an item allows ---- */

static bool take_item(struct folding *folding, const struct item *item)
{
    const struct compiled *compiled = &item->compiled;

    folding->item = item;
    folding->is_of_ranks = folding->is_of_threads = true;
    folding->needs_threads = folding->needs_calls = folding->has_counters = false;
    for (struct sheet *sheet = folding->sheets.at; sheet < folding->sheets.at + folding->sheets.count; sheet++) {
        if (!(sheet->bindings = ARENA_NEW(&folding->scratch, struct binding, compiled->input_count)))
            return false;
        binder_bind(&sheet->binder, compiled, sheet->bindings);
        for (size_t i = 0; i < compiled->input_count; i++) {
            const struct recorded_channel *channel = sheet->bindings[i].channel;
            const struct metric *counter = compiled->inputs[i].counter;
            bool is_of_threads = channel && channel->layout == LAYOUT_THREADS;
            folding->needs_calls |= counter->length == LENGTH_CALLS;
            folding->has_counters |= !counter->length;
            folding->needs_threads |= is_of_threads && compiled->inputs[i].needs_instances;
            folding->is_of_threads &= is_of_threads || (!channel && counter->owner == OWNER_THREAD);
            folding->is_of_ranks &= counter->owner < OWNER_DEVICE && !(channel && channel->layout == LAYOUT_CPUS);
        }
    }
    return true;
}

/* A host's or a device's value is never charged to a rank or a thread, nor a process's to a thread. */
static bool has_row_in(const struct folding *folding, const struct scope_group *group)
{
    bool counts_process = folding->sheets.at[0].of.recording->regions_count_process && folding->has_counters;

    if (folding->needs_calls && group->kind != GROUP_REGION)
        return false;
    if (counts_process && group->kind != GROUP_WHOLE &&
        (group->level == PER_THREAD || folding->needs_threads ||
         (group->level == PER_PROCESS && group->kind == GROUP_OUTSIDE)))
        return false;
    if (group->level >= PER_PROCESS || group->kind != GROUP_WHOLE)
        return folding->is_of_threads;
    return group->level < PER_RANK || folding->is_of_ranks;
}

static struct hwtally_value blank_for(const struct folding *folding, const char *name,
                                      const struct hwtally_scope *scope, bool is_of_all_ranks)
{
    struct hwtally_value blank = value_blank(name, folding->item->compiled.unit);

    blank.scope = scope;
    if (is_of_all_ranks) {
        blank.status = folding->request->missing.status;
        blank.reason = folding->request->missing.reason;
    }
    return blank;
}

static void add_without_number(struct folding *folding, struct condition condition)
{
    struct hwtally_value value = blank_for(folding, folding->item->selection.name, NULL, false);

    value.status = condition.status;
    value.reason = condition.reason;
    value_clear_number(&value);
    folding_add(folding, value);
}

/* ---- Rows ---- */

/* Adds the plain row of a total, a CPU or a GPU, and its statistics over time. */
static void add_with_samples(struct folding *folding, struct hwtally_value plain, struct spot spot, size_t *row)
{
    const struct samples *samples = folding->request->samples;
    const struct request *request = folding->request->request;
    struct hwtally_value statistics[SAMPLES_MOST_STATISTICS];
    size_t count = 0;

    while (samples && *row < request->rows.count && request->rows.at[*row].item < folding->item)
        ++*row;
    if (samples && *row < request->rows.count && request->rows.at[*row].item == folding->item &&
        request->rows.at[*row].spot.layout == spot.layout && request->rows.at[*row].spot.id == spot.id)
        count = samples_summarise(samples, (*row)++, &plain, statistics);
    folding_add(folding, plain);
    for (size_t i = 0; i < count; i++)
        folding_add(folding, statistics[i]);
}

static struct hwtally_value add_group(struct folding *folding, const struct scope_group *group, const char *name,
                                      size_t *row)
{
    bool by_threads = !group->ranks.count || (folding->needs_threads && folding->is_of_threads);
    struct member_range members = by_threads ? group->threads : group->ranks;
    struct hwtally_value blank = blank_for(folding, name, group->scope, group->level < PER_RANK);

    if (folding->needs_threads && !folding->is_of_threads) {
        blank.status = HWTALLY_STATUS_UNSUPPORTED;
        blank.reason =
            "a roll-up over threads cannot share a formula with what is not counted for each; ask for them apart";
    }
    folding->spans_run = group->kind == GROUP_WHOLE && group->ranks.count;
    struct hwtally_value plain = folding_evaluate(folding, members, group->kind == GROUP_OUTSIDE, blank);
    if (group->scope)
        folding_add(folding, plain);
    else
        add_with_samples(folding, plain, (struct spot){0}, row);
    if (group->kind == GROUP_REGION && (folding->has_counters || !folding->needs_calls) &&
        status_has_number(plain.status)) {
        blank.statistic = "own";
        folding_add(folding, folding_evaluate(folding, members, true, blank));
    }
    spread_add(folding, group, members, &plain);
    return plain;
}

/* One CPU or GPU of one host, with the ranks that saw it. */
struct seen_spot {
    struct spot spot;
    LIST_OF(struct part) parts;
    const struct sheet *sheet;
};

struct seen_spots {
    struct seen_spot *at;
    size_t count, capacity;
    struct map positions;
};

static bool note_spot(struct folding *folding, struct seen_spots *seen, const struct member *rank, struct spot spot)
{
    struct arena *arena = &folding->scratch;
    const char *key = sheet_spot_key(rank->sheet, spot.layout, spot.id, arena);
    struct part part = part_of(rank, false, !folding->item->selection.place.has_rank);
    size_t position = seen->count;

    part.spot = spot;
    return key &&
           (map_get_index(&seen->positions, key, &position) ||
            (map_put_index(&seen->positions, arena, key, position) &&
             LIST_PUSH(arena, seen, ((struct seen_spot){.spot = spot, .sheet = rank->sheet})))) &&
           position < seen->count && LIST_PUSH(arena, &seen->at[position].parts, part);
}

static bool find_spots(struct folding *folding, struct seen_spots *seen)
{
    const struct place *place = &folding->item->selection.place;
    bool stored = true;

    for (size_t i = 0; stored && i < folding->sheets.count; i++) {
        const struct member *rank = &folding->sheets.ranks.at[i];
        const struct recorded_channel *spots = place->layout
                                                   ? NULL
                                                   : request_spots_of(folding->request->request, folding->item,
                                                                      rank->sheet->of.recording, rank->sheet->bindings);
        if (place->has_rank && place->rank != rank->sheet->of.rank)
            continue;
        if (place->layout)
            stored = note_spot(folding, seen, rank, (struct spot){place->layout, place->id});
        for (size_t k = 0; stored && spots && k < spots->instances; k++)
            stored = note_spot(folding, seen, rank, (struct spot){spots->layout, spots->ids[k]});
        const struct offer *idle =
            spots || place->layout ? NULL : request_idle_spots_of(folding->request->request, folding->item);
        for (size_t k = 0; stored && idle && k < idle->instances; k++)
            stored = note_spot(folding, seen, rank, (struct spot){idle->layout, idle->ids[k]});
    }
    return stored;
}

static void add_spots(struct folding *folding, size_t *row)
{
    struct seen_spots seen = {0};

    folding->is_out_of_memory |= !find_spots(folding, &seen);
    for (size_t i = 0; i < seen.count && !folding->is_out_of_memory; i++) {
        const struct seen_spot *spot = &seen.at[i];
        const struct recording *recording = spot->sheet->of.recording;
        struct hwtally_scope_entry entries[1 + SPOT_MOST_KEYS] = {
            {"host", recording->origin.host ? recording->origin.host : "", 0}};
        size_t count = folding->sheets.host_count > 1 || folding->request->request->keys & PER_HOST;
        count += spot_describe(spot->spot, recording, entries + count);
        const struct hwtally_scope *scope = count ? scope_make(folding->kept, entries, count) : NULL;
        folding->is_out_of_memory |= count && !scope;
        memcpy(folding->parts, spot->parts.at, spot->parts.count * sizeof(struct part));
        struct hwtally_value blank = blank_for(folding, folding->item->selection.name, scope, folding->is_of_ranks);
        add_with_samples(folding, evaluate_parts(folding, spot->parts.count, blank), spot->spot, row);
    }
}

/* ---- Long forms ---- */

static unsigned level_of(const struct place *place)
{
    return place->thread_kind ? PER_THREAD : place->has_process ? PER_PROCESS : place->has_rank ? PER_RANK : 0;
}

static bool goes_by_labels(const struct sheets *sheets, const char *kind)
{
    for (size_t i = 0; i < sheets->threads.count; i++)
        if (label_index(sheets->threads.at[i].thread->label, kind) >= 0)
            return true;
    return false;
}

/* The name of the member's row, or NULL if the place does not pick it. */
static const char *name_if_picked(struct folding *folding, const struct member *member, bool by_labels)
{
    const struct place *place = &folding->item->selection.place;
    const struct recorded_thread *thread = member->thread;
    const char *name = folding->item->selection.name;

    if ((place->has_rank && place->rank != member->sheet->of.rank) ||
        (place->has_process && place->process != EVERY_ONE && (unsigned)place->process != thread->process))
        return NULL;
    if (place->thread_kind) {
        int index = label_pick(place->thread_kind, by_labels, thread->label, thread->number);
        if (index < 0 || (place->thread != EVERY_ONE && place->thread != index))
            return NULL;
        name = place_fill_in(name, place->thread_kind, index, folding->kept);
    }
    if (name && place->has_process)
        name = place_fill_in(name, "process", (int)thread->process, folding->kept);
    folding->is_out_of_memory |= !name;
    return name;
}

static struct condition never_existed(const struct folding *folding)
{
    const struct place *place = &folding->item->selection.place;
    struct host *host = folding->request->request->catalog->host;
    const char *kind = place->thread_kind ? place->thread_kind : place->has_process ? "process" : "rank";
    int index = place->thread_kind ? place->thread : place->has_process ? place->process : place->rank;

    if (place_is_within_program(place) && !folding->sheets.threads.count)
        return threads_not_apart;
    if (index == EVERY_ONE)
        return host_condition(host, HWTALLY_STATUS_NOT_COUNTED, "there was no %s there; %s", kind,
                              text_ends_with(kind, "-thread") ? "a program labels its threads with hwtally_label_thread"
                                                              : "--per process,thread lists those that there were");
    return host_condition(host, HWTALLY_STATUS_NOT_COUNTED,
                          "there was no %s#%d; --per process,thread lists those that there were", kind, index);
}

static void add_picked(struct folding *folding, size_t *row)
{
    const struct place *place = &folding->item->selection.place;
    bool by_labels = place->thread_kind && goes_by_labels(&folding->sheets, place->thread_kind), has_any = false;
    const char *name = NULL;

    for (const struct scope_group *group = folding->groups.at; group < folding->groups.at + folding->groups.count;
         group++) {
        if (group->level != level_of(place))
            continue;
        if (group->kind == GROUP_WHOLE)
            name = name_if_picked(folding, group->level == PER_RANK ? group->ranks.at[0] : group->threads.at[0],
                                  by_labels);
        if (name && (group->kind == GROUP_WHOLE ? !folding->needs_calls : has_row_in(folding, group)))
            add_group(folding, group, name, row);
        has_any |= name != NULL;
    }
    if (!has_any)
        add_without_number(folding, never_existed(folding));
    else if (!place_is_within_program(place))
        add_spots(folding, row);
}

/* ---- Items ---- */

static bool is_bound_nowhere(const struct folding *folding)
{
    for (size_t i = 0; i < folding->item->compiled.input_count; i++) {
        size_t sheet = 0;
        while (sheet < folding->sheets.count &&
               !status_has_number(folding->sheets.at[sheet].bindings[i].condition.status))
            sheet++;
        if (sheet == folding->sheets.count)
            return true;
    }
    return false;
}

static void add_item(struct folding *folding, size_t *row)
{
    static const struct condition no_calls = {HWTALLY_STATUS_NOT_COUNTED, "no region ran; mark some in the program"};
    static const struct condition not_counted_by_region = {
        HWTALLY_STATUS_UNSUPPORTED,
        "only a region has calls, and its other inputs are not counted by region; ask for them apart"};
    const struct item *item = folding->item;
    unsigned keys = folding->request->request->keys;
    size_t before = folding->values->count;

    if (item->selection.place.layout) {
        add_spots(folding, row);
    } else if (!status_has_number(item->condition.status) || is_bound_nowhere(folding)) {
        add_group(folding, folding->groups.at, item->selection.name, row); /* it holds for every thread and rank */
        if (keys & (PER_CPU | PER_GPU))
            add_spots(folding, row);
    } else if (level_of(&item->selection.place)) {
        add_picked(folding, row);
    } else {
        for (const struct scope_group *group = folding->groups.at; group < folding->groups.at + folding->groups.count;
             group++)
            if ((!group->level || keys & group->level) && has_row_in(folding, group))
                add_group(folding, group, item->selection.name, row);
        add_spots(folding, row);
    }
    if (folding->values->count == before)
        add_without_number(folding, !status_has_number(item->condition.status) ? item->condition
                                    : folding->is_of_threads                   ? no_calls
                                                                               : not_counted_by_region);
}

bool breakdown_evaluate(const struct breakdown_request *request, struct arena *arena, struct value_list *values)
{
    const struct request *items = request->request;
    struct folding folding = {
        .request = request,
        .evaluator = {.frame_seconds = request->frame_seconds, .region_seconds = request->region_seconds},
        .kept = arena,
        .values = values};
    unsigned levels = items->keys;
    size_t row = 0;

    for (size_t i = 0; i < items->items.count; i++)
        levels |= level_of(&items->items.at[i].selection.place);
    bool stored =
        sheets_make(&folding.sheets, request, &folding.scratch, arena) &&
        groups_make(&folding.groups, &folding.sheets, request, levels, &folding.scratch, arena) &&
        (folding.parts = ARENA_NEW(&folding.scratch, struct part,
                                   folding.sheets.count + folding.sheets.threads.count + folding.sheets.regions.count));
    for (size_t i = 0; stored && i < items->items.count; i++) {
        stored = take_item(&folding, &items->items.at[i]);
        if (stored)
            add_item(&folding, &row);
        stored = stored && !folding.is_out_of_memory;
    }
    arena_free(&folding.scratch);
    return stored;
}
