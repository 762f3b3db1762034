/* picks.c: the rows of a long form that names ranks, processes or threads. */
#include "base/text.h"
#include "measure/breakdown/folding.h"
#include "model/label.h"

unsigned picks_level(const struct place *place)
{
    return place->thread_kind ? PER_THREAD : place->has_process ? PER_PROCESS : place->has_rank ? PER_RANK : 0;
}

static bool goes_by_labels(const struct folding *folding, const char *kind)
{
    for (size_t i = folding->sheets_in_hand.first; i < folding->sheets_in_hand.end; i++) {
        const struct run *run = folding->sheets.at[i].of.run;
        for (size_t k = 0; k < run->threads.count; k++)
            if (label_index(run->threads.at[k].label, kind) >= 0)
                return true;
    }
    return false;
}

static bool has_threads(const struct folding *folding)
{
    for (size_t i = folding->sheets_in_hand.first; i < folding->sheets_in_hand.end; i++)
        if (folding->sheets.at[i].of.run->threads.count)
            return true;
    return false;
}

/* The name of the member's row, or NULL if the place does not pick it. */
static const char *name_if_picked(struct folding *folding, const struct member *member, bool by_labels)
{
    const struct place *place = &folding->item->selection.place;
    const struct recorded_thread *thread = member->thread;
    const char *name = folding->item->selection.name;

    if (place->has_process && place->process != EVERY_ONE && (unsigned)place->process != thread->process)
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

    if (place_is_within_program(place) && !has_threads(folding))
        return threads_not_apart;
    if (index == EVERY_ONE)
        return host_condition(host, HWTALLY_STATUS_NOT_COUNTED, "there was no %s there; %s", kind,
                              text_ends_with(kind, "-thread") ? "a program labels its threads with hwtally_label_thread"
                                                              : "--per process,thread lists those that there were");
    return host_condition(host, HWTALLY_STATUS_NOT_COUNTED,
                          "there was no %s#%d; --per process,thread lists those that there were", kind, index);
}

/* `thread#*` and `thread#1` both give a row of the same name. */
static bool is_first_pick(struct folding *folding, const char *name, size_t group)
{
    const char *key = arena_format(&folding->scratch, "%zu %s", group, name);
    bool is_first = key && !map_get(&folding->picked, key);

    folding->is_out_of_memory |= !key || !map_put(&folding->picked, &folding->scratch, key, key);
    return is_first;
}

bool picks_add(struct folding *folding, size_t *row)
{
    const struct place *place = &folding->item->selection.place;
    bool by_labels = place->thread_kind && goes_by_labels(folding, place->thread_kind), has_any = false;
    bool has_repeats = false;
    const char *name = NULL;

    for (size_t i = folding->groups_in_hand.first; i < folding->groups_in_hand.end; i++) {
        const struct scope_group *group = &folding->groups.at[i];
        if (group->level != picks_level(place))
            continue;
        if (group->kind == GROUP_WHOLE) {
            name = name_if_picked(folding, group_first_member(group), by_labels);
            has_any |= name != NULL;
            if (name && !is_first_pick(folding, name, i)) {
                has_repeats = true;
                name = NULL;
            }
        }
        if (name && (group->kind == GROUP_WHOLE ? !folding->needs_calls : folding_has_row_in(folding, group)))
            folding_add_group(folding, group, name, row);
    }
    if (!has_any)
        folding_add_without_number(folding, never_existed(folding));
    else if (!place_is_within_program(place))
        folding_add_spots(folding, row);
    return has_repeats;
}
