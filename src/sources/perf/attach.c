/* attach.c: opening a pass's kernel events on its target, in groups. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "sources/perf/access.h"
#include "sources/perf/pass.h"

struct task_list {
    pid_t *at;
    size_t count, capacity;
};

struct attachment {
    struct perf_pass *pass;
    const struct pass_request *request;
    struct hwtally_error *error;
    struct arena scratch;
    struct task_list tasks;
    struct map groups; /* that still have room, by what their events have in common */
    bool is_own_thread, uses_shortcuts;
};

/* Where one kernel event counts. */
struct site {
    pid_t task; /* 0 for the calling thread, -1 for all */
    int cpu;    /* -1 for any */
};

static int fail_for_descriptors(const struct attachment *attachment)
{
    const struct pass_request *request = attachment->request;
    size_t cpus = attachment->pass->perf->host->cpus.count, tasks = attachment->tasks.count;

    return error_no_descriptors(attachment->error, attachment->pass->reading_count * (tasks ? 2 * tasks : 2) +
                                                       cpus * tasks + request->channel_count);
}

/* Adds an event to the group, as its leader if it is the first. Gives 0 or an errno. */
static int open_in_group(struct attachment *attachment, struct group *group, struct perf_event_attr attr,
                         struct site site, enum mode mode)
{
    bool is_leader = !group->events.count;

    attr.disabled |= is_leader;
    attr.inherit = site.task > 0;
    attr.enable_on_exec = is_leader && group->starts_at_exec && group->turn == 0;
    if (group->class == EVENT_CORE && attachment->uses_shortcuts)
        shortcut_prepare_attr(&attr);
    struct group_event event = {event_open(&attr, site.task, site.cpu, is_leader ? -1 : group->events.at[0].fd),
                                attr.config, mode};
    if (event.fd < 0)
        return errno;
    if (!LIST_PUSH(&attachment->pass->arena, &group->events, event)) {
        close(event.fd);
        return ENOMEM;
    }
    return !is_leader || LIST_PUSH(&attachment->pass->arena, &attachment->pass->groups, group) ? 0 : ENOMEM;
}

static struct group *group_for(struct attachment *attachment, enum event_class class, const void *unit, unsigned number,
                               struct site site)
{
    const char *key =
        arena_format(&attachment->scratch, "%d %p %u %d %d", (int)class, unit, number, site.task, site.cpu);
    struct group *group = key ? map_get(&attachment->groups, key) : NULL;

    if (!key || (group && group->events.count < GROUP_MOST_EVENTS))
        return group;
    group = ARENA_NEW(&attachment->pass->arena, struct group, 1);
    if (!group || !map_put(&attachment->groups, &attachment->scratch, key, group))
        return NULL;
    group->class = class;
    group->is_inherited = site.task > 0;
    group->starts_at_exec = site.task > 0 && attachment->request->target->kind == HWTALLY_TARGET_COMMAND;
    return group;
}

/* A group that only keeps the time for which `site` is followed. Gives 0 or an errno.
 * Before Linux 6.2 a task's core events keep another time than its software events, longer by a part of each switch.
 * `core_event`, if there is one, joins disabled: that puts the clock on their time, and takes no slot. */
static int open_clock(struct attachment *attachment, struct site site, const struct perf_event_attr *core_event,
                      const struct group **result)
{
    struct group *clock = group_for(attachment, EVENT_SOFTWARE, attachment, core_event != NULL, site);
    struct perf_event_attr attr = event_dummy_attr();

    attr.read_format = GROUP_READ_FORMAT;
    attr.pinned = core_event != NULL; /* or it would take a turn of its own in the kernel's rotation */
    *result = clock;
    if (!clock || clock->events.count)
        return clock ? 0 : ENOMEM;
    int cause = open_in_group(attachment, clock, attr, site, MODE_USER);
    if (!cause && core_event) { /* if it is refused, the clock is still the best there is */
        attr = *core_event;
        attr.disabled = 1;
        open_in_group(attachment, clock, attr, site, MODE_USER);
    }
    return cause;
}

/* A group's turn is its place among the groups of its block. Gives 0 or an errno.
 * Groups that the kernel rotates get a clock too: it may drop a child's last wait for a slot from the enabled time. */
static int schedule_turns(struct attachment *attachment, struct group *group, const struct channel *channel,
                          const struct perf_event_attr *attr, struct site site)
{
    const struct pass_request *request = attachment->request;
    unsigned turn = 0, turns = 0;

    for (size_t i = 0; i < request->channel_count; i++) {
        const struct channel *other = &request->channels[i];
        bool is_first = other->counter->block == channel->counter->block;
        for (size_t k = 0; is_first && k < i; k++)
            is_first = request->channels[k].counter->block != other->counter->block ||
                       request->channels[k].group != other->group;
        turns += is_first;
        turn += is_first && other->group < channel->group;
    }
    if (turns < 2)
        return 0;
    if (request->rotation_ns) {
        group->turn = turn;
        group->turns = turns;
    }
    return open_clock(attachment, site, group->class == EVENT_CORE && site.task >= 0 ? attr : NULL, &group->clock);
}

/* Gives 0 or an errno. */
static int open_part(struct attachment *attachment, const struct channel *channel, const struct event_part *part,
                     enum mode mode, struct site site, struct group_outlet outlet)
{
    const struct event *event = event_of(channel->counter);
    struct perf_event_attr attr = event_attr(event, part, mode);
    bool rotates = channel->counter->block->rotates;
    /* Intel's shares can only be counted in the modes of the `slots` that leads them. */
    unsigned number = event->class == EVENT_TOPDOWN ? mode : rotates ? channel->group : 0;
    struct group *group = group_for(attachment, event->class, part->pmu, number, site);
    int cause = group ? 0 : ENOMEM;

    if (!cause && !group->events.count && rotates && (attachment->request->rotation_ns || site.task > 0))
        cause = schedule_turns(attachment, group, channel, &attr, site);
    if (!cause && !group->events.count && event->class == EVENT_TOPDOWN) {
        struct perf_event_attr slots = attr;
        slots.config = TOPDOWN_SLOTS_CONFIG;
        cause = open_in_group(attachment, group, slots, site, mode);
    }
    if (!cause && !(event->class == EVENT_TOPDOWN && attr.config == TOPDOWN_SLOTS_CONFIG)) {
        outlet.event = (uint32_t)group->events.count;
        cause = open_in_group(attachment, group, attr, site, mode);
    }
    attachment->pass->has_later_parts |= outlet.is_later_part;
    return cause ? cause : LIST_PUSH(&attachment->pass->arena, &group->outlets, outlet) ? 0 : ENOMEM;
}

static const struct condition one_core_type = {
    HWTALLY_STATUS_PARTIAL, "only one of this CPU's core types has the event, and the time on the others is left out; "
                            "nothing is left out if taskset keeps the program on that type"};

static const struct condition someone_elses = {
    HWTALLY_STATUS_DENIED, "this user may not watch that process; run hwtally as the process's owner, or as root"};

/* Whether we were refused what we may do to ourselves. */
static bool is_someone_elses(const struct attachment *attachment, int cause, enum need need)
{
    const struct access *access = &attachment->pass->perf->access;

    return cause == EACCES && attachment->request->target->kind == HWTALLY_TARGET_PROCESS &&
           (need == NEED_USER_MODE ? !access->user_errno : need == NEED_KERNEL_MODE && !access->kernel_errno);
}

/* Opens the parts of an event that count at `site` into one reading. `only` limits that to one part. */
static int open_at(struct attachment *attachment, const struct channel *channel, const struct approach *approach,
                   const struct event_part *only, struct site site, size_t instance)
{
    struct perf_pass *pass = attachment->pass;
    const struct event *event = event_of(channel->counter);
    struct group_outlet outlet = {.reading = (uint32_t)(channel->first + instance - pass->first)};
    struct condition *condition = &pass->blanks[outlet.reading].condition;

    outlet.lacks_a_core_type = event->lacks_a_core_type && site.cpu < 0;
    for (const struct event_part *part = event->parts.at; part < event->parts.at + event->parts.count; part++) {
        bool is_elsewhere =
            site.cpu >= 0 && part->pmu && part->pmu->cpus.count && !cpu_list_has(&part->pmu->cpus, site.cpu);
        if ((only && part != only) || is_elsewhere)
            continue;
        int cause = open_part(attachment, channel, part, approach->mode, site, outlet);
        if (is_out_of_descriptors(cause))
            return fail_for_descriptors(attachment);
        if (cause == ENOMEM)
            return FAIL_NO_MEMORY(attachment->error);
        if (is_someone_elses(attachment, cause, approach->need))
            condition_worsen(condition, someone_elses);
        else if (cause && cause != ESRCH) /* a thread may end at any moment */
            condition_worsen(condition, access_explain_event(pass->perf, event, cause, approach->need));
        outlet.is_later_part = true;
    }
    if (outlet.lacks_a_core_type || !outlet.is_later_part)
        condition_worsen(condition, one_core_type);
    return 0;
}

static int open_counter(struct attachment *attachment, const struct channel *channel, const struct approach *approach)
{
    const struct event *event = event_of(channel->counter);
    const struct cpu_list *cpus = &attachment->pass->perf->host->cpus;
    size_t instance = 0;

    if (event_counts_system_only(event)) {
        for (const struct event_part *part = event->parts.at; part < event->parts.at + event->parts.count; part++)
            for (size_t i = 0; i < part->pmu->cpus.count; i++)
                TRY(open_at(attachment, channel, approach, part, (struct site){-1, part->pmu->cpus.at[i]}, instance++));
    } else if (channel->offer.layout == LAYOUT_CPUS) {
        for (size_t i = 0; i < cpus->count; i++)
            TRY(open_at(attachment, channel, approach, NULL, (struct site){-1, cpus->at[i]}, i));
    } else {
        for (size_t i = 0; i < attachment->tasks.count; i++)
            TRY(open_at(attachment, channel, approach, NULL, (struct site){attachment->tasks.at[i], -1}, 0));
    }
    return 0;
}

/* If switches cannot be recorded, the accounts stand in where they can. */
static int open_switch_records(struct attachment *attachment)
{
    struct perf_pass *pass = attachment->pass;
    const struct target *target = attachment->request->target;
    struct host *host = pass->perf->host;
    bool wants_migrations = false;

    for (size_t i = 0; i < pass->from_records.count; i++)
        wants_migrations |= pass->from_records.at[i].config == PERF_COUNT_SW_CPU_MIGRATIONS;
    if (attachment->is_own_thread) {
        struct own_switches *own = ARENA_NEW(&pass->arena, struct own_switches, 1);
        pass->own_switches = own && own_switches_open(own, host, wants_migrations) ? own : NULL;
    } else {
        pass->trace = switch_trace_open(&host->cpus, attachment->tasks.at, attachment->tasks.count,
                                        target->kind == HWTALLY_TARGET_COMMAND);
    }
    if (pass->own_switches || pass->trace)
        return 0;
    int cause = errno;
    if (is_out_of_descriptors(cause))
        return fail_for_descriptors(attachment);
    struct condition why = {HWTALLY_STATUS_DENIED,
                            "there is too little lockable memory to record switches; raise `ulimit -l`"};
    if (is_someone_elses(attachment, cause, NEED_USER_MODE))
        why = someone_elses;
    else if (cause != EPERM)
        why = access_explain(pass->perf, cause, NEED_USER_MODE, NULL);
    for (size_t i = 0; i < pass->from_records.count; i++) {
        struct derived_reading derived = pass->from_records.at[i];
        if (target->kind == HWTALLY_TARGET_PROCESS)
            pass->blanks[derived.reading].condition = why;
        else if (!LIST_PUSH(&pass->arena, &pass->from_accounts, derived))
            return FAIL_NO_MEMORY(attachment->error);
    }
    pass->from_records.count = 0;
    return 0;
}

/* So that the end of the pass can tell whether the kernel followed the command at all. */
static int keep_time_of_command(struct attachment *attachment)
{
    const struct perf_pass *pass = attachment->pass;
    const struct group *clock;
    bool is_counted = pass->accounts.totals && pass->from_accounts.count && !pass->perf->access.user_errno,
         has_time = pass->trace != NULL;

    for (size_t i = 0; i < pass->groups.count; i++) {
        is_counted |= pass->groups.at[i]->starts_at_exec;
        has_time |= pass->groups.at[i]->starts_at_exec && pass->groups.at[i]->class == EVENT_SOFTWARE;
    }
    int cause = is_counted && !has_time && attachment->tasks.count
                    ? open_clock(attachment, (struct site){attachment->tasks.at[0], -1}, NULL, &clock)
                    : 0;
    return is_out_of_descriptors(cause) ? fail_for_descriptors(attachment) : 0;
}

static int open_channels(struct attachment *attachment)
{
    const struct pass_request *request = attachment->request;
    struct perf_pass *pass = attachment->pass;

    for (size_t i = 0; i < request->channel_count; i++) {
        const struct channel *channel = &request->channels[i];
        const struct event *event = event_of(channel->counter);
        struct approach approach = access_approach(pass->perf, event, request->target);
        struct derived_reading derived = {(uint32_t)(channel->first - pass->first), event->parts.at[0].config[0]};
        for (size_t k = 0; k < channel->offer.instances; k++)
            pass->blanks[derived.reading + k] = (struct reading){.condition = approach.condition};
        if (approach.method == METHOD_COUNTER)
            TRY(open_counter(attachment, channel, &approach));
        else if ((approach.method == METHOD_ACCOUNTS && !LIST_PUSH(&pass->arena, &pass->from_accounts, derived)) ||
                 (approach.method == METHOD_SWITCH_RECORDS && !LIST_PUSH(&pass->arena, &pass->from_records, derived)))
            return FAIL_NO_MEMORY(attachment->error);
    }
    if (pass->from_records.count)
        TRY(open_switch_records(attachment));
    /* Where switches are recorded anyway, the records also see the processes that the accounts miss. */
    if (pass->trace && pass->from_accounts.count == 1 &&
        LIST_PUSH(&pass->arena, &pass->from_records, pass->from_accounts.at[0]))
        pass->from_accounts.count = 0;
    return keep_time_of_command(attachment);
}

static bool has_later_part(const struct group *group)
{
    for (size_t i = 0; i < group->outlets.count; i++)
        if (group->outlets.at[i].is_later_part)
            return true;
    return false;
}

/* An event of the second core type alone may have opened that type's group before the first's. */
static void put_later_parts_last(struct perf_pass *pass)
{
    for (size_t i = 0, placed = 0; i < pass->groups.count; i++) {
        struct group *group = pass->groups.at[i];
        if (has_later_part(group))
            continue;
        pass->groups.at[i] = pass->groups.at[placed];
        pass->groups.at[placed++] = group;
    }
}

/* Last to first, so that of the parts of a hybrid event the first has been enabled the shortest: see read_groups. */
static void start_groups(struct attachment *attachment)
{
    struct perf_pass *pass = attachment->pass;

    put_later_parts_last(pass);
    for (size_t i = pass->groups.count; i-- > 0;) {
        struct group *group = pass->groups.at[i];
        if (attachment->uses_shortcuts)
            group->shortcut = shortcut_open(group, &pass->arena);
        if (!group->starts_at_exec && group->turn == 0)
            group_enable(group, true);
        if (group->turns > 1)
            pass->rotation_ns = attachment->request->rotation_ns;
    }
}

static int list_tasks(struct attachment *attachment, struct task_list *tasks)
{
    const struct target *target = attachment->request->target;
    pid_t pid = target->kind == HWTALLY_TARGET_PROCESS && !target->pid ? getpid() : target->pid;
    struct string_list names;

    *tasks = (struct task_list){0};
    if (target->kind == HWTALLY_TARGET_SYSTEM)
        return 0;
    if (target->kind != HWTALLY_TARGET_PROCESS)
        return LIST_PUSH(&attachment->scratch, tasks, pid) ? 0 : FAIL_NO_MEMORY(attachment->error);
    if (!root_list(&attachment->pass->perf->host->root, &attachment->scratch, &names, "/proc/%d/task", (int)pid))
        return is_out_of_descriptors(errno) ? fail_for_descriptors(attachment)
                               : FAIL(attachment->error, HWTALLY_ERROR_NOT_FOUND, "Check its id with `ps`.",
                                      "there is no process %d", (int)pid);
    for (size_t i = 0; i < names.count; i++)
        if (!LIST_PUSH(&attachment->scratch, tasks, (pid_t)strtol(names.at[i], NULL, 10)))
            return FAIL_NO_MEMORY(attachment->error);
    return 0;
}

/* Both lists are sorted. */
static bool has_newcomer(const struct task_list *before, const struct task_list *after)
{
    for (size_t i = 0, k = 0; i < after->count; i++) {
        while (k < before->count && before->at[k] < after->at[i])
            k++;
        if (k == before->count || before->at[k] != after->at[i])
            return true;
    }
    return false;
}

/* A thread born while we attach may or may not have inherited the counters, so then we start again. */
static int attach_until_steady(struct attachment *attachment)
{
    enum {
        TRIES = 10
    };
    static const struct condition unsteady = {
        HWTALLY_STATUS_PARTIAL, "threads kept being born while hwtally attached, and some may be left out; start the "
                                "program as the command"};
    struct perf_pass *pass = attachment->pass;
    struct task_list after;

    for (int attempt = 1;; attempt++) {
        TRY(list_tasks(attachment, &attachment->tasks));
        TRY(open_channels(attachment));
        if (attachment->request->target->kind != HWTALLY_TARGET_PROCESS || list_tasks(attachment, &after) ||
            !has_newcomer(&attachment->tasks, &after))
            return 0;
        if (attempt == TRIES)
            break;
        pass_release(pass);
        attachment->groups = (struct map){0};
    }
    for (size_t i = 0; i < pass->reading_count; i++)
        condition_worsen(&pass->blanks[i].condition, unsteady);
    return 0;
}

int pass_attach(struct perf_pass *pass, const struct pass_request *request, struct hwtally_error *error)
{
    const struct target *target = request->target;
    const struct channel *last = &request->channels[request->channel_count - 1];
    struct attachment attachment = {.pass = pass, .request = request, .error = error};

    attachment.is_own_thread = target->kind == HWTALLY_TARGET_THREAD;
    attachment.uses_shortcuts = attachment.is_own_thread && !(target->flags & HWTALLY_NO_SHORTCUTS);
    pass->accounts = (struct accounts){pass->perf->host, target->kind == HWTALLY_TARGET_COMMAND ? target->totals : NULL,
                                       attachment.is_own_thread ? gettid() : target->pid, false};
    pass->first = request->channels[0].first;
    pass->reading_count = last->first + last->offer.instances - pass->first;
    pass->blanks = ARENA_NEW(&pass->arena, struct reading, pass->reading_count);
    int code = pass->blanks ? attach_until_steady(&attachment) : FAIL_NO_MEMORY(error);
    if (!code)
        start_groups(&attachment);
    pass->has_cpu_clock =
        !code && target->kind == HWTALLY_TARGET_PROCESS && !clock_getcpuclockid(target->pid, &pass->cpu_clock);
    pass->cpu_at_start_ns = pass->has_cpu_clock ? clock_read_ns(pass->cpu_clock) : 0;
    arena_free(&attachment.scratch);
    return code;
}

void pass_release(struct perf_pass *pass)
{
    bool in_own_process = identity_now().process == pass->opener.process;

    for (size_t i = 0; i < pass->groups.count; i++) {
        struct group *group = pass->groups.at[i];
        if (group->shortcut)
            shortcut_close(group->shortcut, in_own_process);
        for (size_t k = group->events.count; k-- > 0;)
            close(group->events.at[k].fd);
    }
    if (pass->own_switches)
        own_switches_close(pass->own_switches, in_own_process);
    if (pass->trace)
        switch_trace_close(pass->trace, in_own_process);
    pass->groups.count = pass->from_records.count = pass->from_accounts.count = 0;
    pass->own_switches = NULL;
    pass->trace = NULL;
}
