#include "sources/perf/census.h"

#include <string.h>

#include "base/text.h"

static uint32_t *slot_of(struct census *census, struct id_table *table, uint32_t id)
{
    uint32_t *slot = id_table_at(table, &census->arena, id);

    census->is_out_of_memory |= !slot;
    return slot;
}

static struct census_thread *find_thread(struct census *census, uint32_t tid)
{
    const uint32_t *slot = slot_of(census, &census->thread_by_id, tid);

    return slot && *slot ? &census->threads.at[*slot - 1] : NULL;
}

/* Gives NULL when memory runs out. */
static struct census_thread *add_thread(struct census *census, struct census_thread thread, bool starts_process)
{
    uint32_t *by_tid = slot_of(census, &census->thread_by_id, thread.tid);
    uint32_t *by_pid = slot_of(census, &census->process_by_id, thread.pid);

    thread.sums = ARENA_NEW(&census->arena, struct sum, census->columns);
    thread.is_late = census->is_over;
    if (by_pid && (starts_process || !*by_pid))
        *by_pid = LIST_PUSH(&census->arena, &census->processes, (struct census_process){0})
                      ? (uint32_t)census->processes.count
                      : 0;
    thread.process = by_pid ? *by_pid - 1 : 0;
    if (!by_tid || !by_pid || !*by_pid || !thread.sums || !LIST_PUSH(&census->arena, &census->threads, thread)) {
        census->is_out_of_memory = true;
        return NULL;
    }
    *by_tid = (uint32_t)census->threads.count;
    census->processes.at[thread.process].living++;
    census->processes.at[thread.process].sum_of_living += *by_tid - 1;
    return &census->threads.at[*by_tid - 1];
}

bool census_add_root(struct census *census, pid_t pid, pid_t tid, uint32_t family, const char *name)
{
    struct census_thread root = {.pid = (uint32_t)pid, .tid = (uint32_t)tid, .family = family, .is_root = true};

    text_append(root.name, sizeof root.name, "%s", name);
    return add_thread(census, root, false) != NULL;
}

/* A thread that calls exec outlives the others of its process, and takes the id of the first. */
static struct census_thread *find_heir(struct census *census, uint32_t pid)
{
    const uint32_t *by_pid = slot_of(census, &census->process_by_id, pid);
    uint32_t *by_tid = slot_of(census, &census->thread_by_id, pid);

    if (!by_pid || !by_tid || !*by_pid || census->processes.at[*by_pid - 1].living != 1)
        return NULL;
    *by_tid = (uint32_t)census->processes.at[*by_pid - 1].sum_of_living + 1;
    return &census->threads.at[*by_tid - 1];
}

/* The thread that has these ids and is known to be running. Gives NULL when memory runs out. */
static struct census_thread *find_living(struct census *census, uint32_t pid, uint32_t tid)
{
    struct census_thread *thread = find_thread(census, tid);

    if (thread && !thread->ended_ns && thread->pid == pid)
        return thread;
    thread = tid == pid ? find_heir(census, pid) : NULL;
    if (thread)
        return thread;
    census->has_strays = true;
    return add_thread(census, (struct census_thread){.pid = pid, .tid = tid}, false);
}

static void note_birth(struct census *census, const struct record *record)
{
    const struct census_thread *creator = find_thread(census, record->creator);
    struct census_thread thread = {.pid = record->pid, .tid = record->tid, .born_ns = record->time};

    if (creator) {
        thread.family = creator->family;
        memcpy(thread.name, creator->name, sizeof thread.name);
    }
    census->has_strays |= !creator;
    add_thread(census, thread, record->pid == record->tid);
}

static void note_end(struct census *census, const struct record *record)
{
    struct census_thread *thread = find_living(census, record->pid, record->tid);

    if (!thread)
        return;
    thread->ended_ns = record->time;
    census->processes.at[thread->process].living--;
    census->processes.at[thread->process].sum_of_living -= (uint64_t)(thread - census->threads.at);
}

/* One thread may rename another, even a first thread that has ended, or one outside the target. */
static void note_name(struct census *census, const struct record *record)
{
    struct census_thread *thread = record->misc & PERF_RECORD_MISC_COMM_EXEC
                                       ? find_living(census, record->pid, record->tid)
                                       : find_thread(census, record->tid);

    if (thread && !census->is_over)
        memcpy(thread->name, record->name, sizeof thread->name);
}

/* Counts come just after the record of the thread's end. */
static void note_count(struct census *census, const struct record *record)
{
    struct census_thread *thread = find_thread(census, record->tid);

    if (!thread)
        thread = find_living(census, record->pid, record->tid);
    if (!thread || record->tag >= census->columns)
        return;
    thread->sums[record->tag].count += record->count;
    thread->sums[record->tag].running_ns += record->running_ns;
    thread->sums[record->tag].events++;
}

static void note_switch(struct census *census, const struct record *record, bool has_migrated)
{
    struct census_thread *thread = census->is_over ? NULL : find_living(census, record->pid, record->tid);

    if (!thread)
        return;
    thread->switches += record_is_switch_out(record);
    thread->migrations += has_migrated;
}

void census_note(struct census *census, const struct record *record, bool has_migrated)
{
    if (record->type == PERF_RECORD_SWITCH)
        note_switch(census, record, has_migrated);
    else if (record->type == PERF_RECORD_READ)
        note_count(census, record);
    else if (record->type == PERF_RECORD_FORK)
        note_birth(census, record);
    else if (record->type == PERF_RECORD_EXIT)
        note_end(census, record);
    else
        note_name(census, record);
}
