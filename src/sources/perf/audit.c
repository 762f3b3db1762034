/* audit.c: the kernel leaves some things out without a word. Its events and its accounts fail in different ways,
 * though, so the time that each has seen shows when the other has missed much. */
#include "base/clock.h"
#include "sources/perf/pass.h"

/* In an ordinary run the two differ too: the events miss a part of every exec, exit and switch, and the accounts of a
 * virtual machine miss the time that its host took away. */
enum {
    EXEC_SLACK_NS = 5000000,
    SWITCH_SLACK_NS = 20000,
    STEAL_SLACK_NS = 20000000
};

void pass_note_cpu_time(struct perf_pass *pass)
{
    uint64_t now_ns = pass->has_cpu_clock ? clock_read_ns(pass->cpu_clock) : 0;

    if (now_ns > pass->cpu_at_start_ns)
        pass->cpu_ns = now_ns - pass->cpu_at_start_ns;
}

/* For how long the target ran under its events. Only those that never wait for a slot keep true time. */
static bool find_time_followed(const struct perf_pass *pass, uint64_t *followed_ns)
{
    struct group_values values;
    bool is_known = false;

    *followed_ns = 0;
    for (size_t i = 0; i < pass->groups.count && !(is_known && pass->accounts.totals); i++) {
        const struct group *group = pass->groups.at[i];
        if (!group->is_inherited || group->has_taps || group->class != EVENT_SOFTWARE || !group_read(group, &values))
            continue;
        *followed_ns += values.enabled_ns;
        is_known = true;
    }
    if (is_known || !pass->trace || !(pass->accounts.totals || pass->split))
        return is_known;
    *followed_ns = switch_trace_time_followed(pass->trace);
    return true;
}

/* It replaces a lesser reason for `partial`, such as user mode. */
static void mark(struct reading *reading, struct condition condition)
{
    if (status_has_number(reading->condition.status))
        reading->condition = condition;
}

static void mark_events(struct perf_pass *pass, struct reading *readings)
{
    static const struct condition detached = {
        HWTALLY_STATUS_PARTIAL,
        "most of the program's time is left out, since the kernel stops counting in one that is "
        "set-user-ID, has capabilities or cannot be read; start hwtally after the change of "
        "user, as in `sudo hwtally stat`"};

    for (size_t i = 0; i < pass->groups.count; i++)
        for (size_t k = 0; pass->groups.at[i]->is_inherited && k < pass->groups.at[i]->outlets.count; k++)
            mark(&readings[pass->groups.at[i]->outlets.at[k].reading], detached);
    for (size_t i = 0; i < pass->from_records.count; i++)
        mark(&readings[pass->from_records.at[i].reading], detached);
    condition_worsen(&pass->threads, detached);
}

static void compare_times(struct perf_pass *pass, struct reading *readings)
{
    static const struct condition unaccounted = {
        HWTALLY_STATUS_PARTIAL, "the kernel kept no accounts of some of the command's processes; add cpu-migrations, "
                                "which has the switches of them all recorded"};
    const struct task_totals *totals = pass->accounts.totals;
    uint64_t followed_ns;

    pass_note_cpu_time(pass);
    if (!(totals ? totals->known : pass->has_cpu_clock) || !find_time_followed(pass, &followed_ns))
        return;
    uint64_t cpu_ns = totals ? totals->cpu_ns : pass->cpu_ns;
    bool saw_next_to_nothing = followed_ns < cpu_ns / 8 && (totals || cpu_ns > EXEC_SLACK_NS);
    /* Tearing down a large process can take as long as it ran, but is never user time. */
    uint64_t most_seen_ns = followed_ns + EXEC_SLACK_NS + (totals ? totals->switches : 0) * SWITCH_SLACK_NS;
    if (saw_next_to_nothing || (totals && (most_seen_ns < cpu_ns / 4 || most_seen_ns < totals->user_ns / 2)))
        mark_events(pass, readings);
    for (size_t i = 0; followed_ns > 2 * cpu_ns + STEAL_SLACK_NS && i < pass->from_accounts.count; i++)
        condition_worsen(&readings[pass->from_accounts.at[i].reading].condition, unaccounted);
}

/* An event that some core type lacks is never scaled, so the time that it missed cannot show that it never ran. */
static void check_core_types_were_used(const struct perf_pass *pass, const struct reading *start, struct reading *stop)
{
    static const struct condition elsewhere = {
        HWTALLY_STATUS_NOT_COUNTED, "nothing was counted on the core type that has the event; keep the program on that "
                                    "type with taskset"};

    for (size_t i = 0; i < pass->groups.count; i++)
        for (size_t k = 0; k < pass->groups.at[i]->outlets.count; k++) {
            const struct group_outlet *outlet = &pass->groups.at[i]->outlets.at[k];
            if (outlet->lacks_a_core_type && stop[outlet->reading].running_ns == start[outlet->reading].running_ns)
                condition_worsen(&stop[outlet->reading].condition, elsewhere);
        }
}

void pass_audit(struct perf_pass *pass, const struct reading *start, struct reading *stop)
{
    check_core_types_were_used(pass, start, stop);
    if (pass->accounts.totals || pass->has_cpu_clock)
        compare_times(pass, stop);
}
