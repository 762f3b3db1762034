/* pass.c: sharing, reading and tending an open pass. */
#include "sources/perf/pass.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "sources/perf/access.h"
#include "sources/perf/source.h"

/* ---- Opening and sharing ---- */

static const char *signature_of(const struct pass_request *request, struct arena *arena)
{
    enum {
        ROOM_FOR_EACH = 64
    };
    size_t size = (request->channel_count + 1) * ROOM_FOR_EACH;
    char *signature = ARENA_NEW(arena, char, size), *end = signature;

    if (!signature)
        return NULL;
    text_append(end, ROOM_FOR_EACH, "%d %d", !!(request->target->flags & HWTALLY_NO_SHORTCUTS),
                request->target->is_guest);
    for (size_t i = 0; i < request->channel_count; i++) {
        const struct channel *channel = &request->channels[i];
        end += strlen(end);
        text_append(end, ROOM_FOR_EACH, " %p %u %zu", (const void *)channel->counter, channel->group, channel->first);
    }
    return signature;
}

/* A child of a fork takes the lock from a thread that was left behind in its parent. The list is whole at every step.
 */
static void lock_shared(struct perf *perf)
{
    uint32_t self = identity_now().process;

    while (atomic_exchange(&perf->shared_holder, self) == self)
        sched_yield();
}

static void unlock_shared(struct perf *perf)
{
    perf->shared_holder = 0;
}

static struct perf_pass *find_shared(struct perf *perf, const struct perf_pass *like)
{
    lock_shared(perf);
    struct perf_pass *pass = perf->shared_passes;
    while (pass && !(pass->opener.thread == like->opener.thread && text_equal(pass->signature, like->signature)))
        pass = pass->next_shared;
    if (pass)
        pass->users++;
    unlock_shared(perf);
    return pass;
}

static void find_paces(struct perf_pass *pass)
{
    struct pace *paces = ARENA_NEW(&pass->arena, struct pace, pass->reading_count);

    for (size_t i = 0; paces && i < pass->groups.count; i++) {
        const struct group *group = pass->groups.at[i];
        const struct shortcut **place = group->class == EVENT_CORE ? &pass->core : &pass->software;
        if (!group->shortcut || *place)
            return;
        *place = group->shortcut;
        for (const struct group_outlet *outlet = group->outlets.at; outlet < group->outlets.at + group->outlets.count;
             outlet++) {
            if (outlet->lacks_a_core_type)
                return;
            bool is_core = group->class == EVENT_CORE;
            paces[outlet->reading] =
                (struct pace){!is_core && software_is_clock(group->events.at[outlet->event].config), true, is_core};
        }
    }
    pass->paces = pass->groups.count && !pass->from_accounts.count ? paces : NULL;
}

static void choose_witness(struct perf_pass *pass)
{
    struct perf_event_attr attr = event_dummy_attr();

    attr.disabled = 1;
    pass->has_own_witness = !pass->groups.count;
    pass->witness = witness_of(pass->has_own_witness ? descriptor_keep(event_open(&attr, 0, -1, -1), true)
                                                     : pass->groups.at[0]->events.at[0].fd);
    for (size_t i = 0; i < pass->groups.count; i++)
        pass->groups.at[i]->witness = pass->witness;
}

/* A mapping keeps its event, and so its slot, after the descriptor has gone. */
static void release_without_closing(struct perf_pass *pass)
{
    bool in_own_process = identity_now().process == pass->opener.process;

    for (size_t i = 0; in_own_process && i < pass->groups.count; i++)
        if (pass->groups.at[i]->shortcut)
            shortcut_unmap(pass->groups.at[i]->shortcut);
    if (in_own_process && pass->own_switches)
        ring_unmap(&pass->own_switches->ring);
}

static void destroy(struct perf_pass *pass)
{
    if (!witness_holds(pass->witness)) {
        release_without_closing(pass);
    } else {
        pass_release(pass);
        if (pass->has_own_witness && pass->witness.fd >= 0)
            close(pass->witness.fd);
    }
    arena_free(&pass->arena);
    free(pass);
}

int perf_open(void *self, const struct pass_request *request, void **result, struct hwtally_error *error)
{
    struct perf *perf = self;
    struct perf_pass *pass = malloc(sizeof *pass);

    if (!pass)
        return FAIL_NO_MEMORY(error);
    *pass = (struct perf_pass){.perf = perf, .opener = identity_now(), .users = 1};
    if (request->target->kind == HWTALLY_TARGET_THREAD)
        pass->signature = signature_of(request, &pass->arena);
    *result = pass->signature ? find_shared(perf, pass) : NULL;
    int code = *result ? 0 : pass_attach(pass, request, error);
    if (code || *result) {
        destroy(pass);
        return code;
    }
    *result = pass;
    find_paces(pass);
    if (request->target->is_guest)
        choose_witness(pass);
    if (pass->signature) {
        lock_shared(perf);
        pass->next_shared = perf->shared_passes;
        perf->shared_passes = pass;
        unlock_shared(perf);
    }
    return 0;
}

void perf_close(void *opaque)
{
    struct perf_pass *pass = opaque;
    bool is_last = true;

    if (pass->signature) {
        lock_shared(pass->perf);
        is_last = --pass->users == 0;
        struct perf_pass **link = &pass->perf->shared_passes;
        while (*link != pass)
            link = &(*link)->next_shared;
        if (is_last)
            *link = pass->next_shared;
        unlock_shared(pass->perf);
    }
    if (is_last)
        destroy(pass);
}

/* ---- Reading ---- */

static void spoil_outlets(const struct group *group, struct reading *readings, struct condition condition)
{
    for (size_t i = 0; i < group->outlets.count; i++)
        condition_worsen(&readings[group->outlets.at[i].reading].condition, condition);
}

static void add_values(const struct group *group, const struct group_values *values, uint64_t enabled_ns,
                       struct reading *readings)
{
    uint64_t running_ns = values->running_ns, missed_ns = enabled_ns > running_ns ? enabled_ns - running_ns : 0;

    for (const struct group_outlet *outlet = group->outlets.at, *end = outlet + group->outlets.count; outlet < end;
         outlet++) {
        struct reading *reading = &readings[outlet->reading];
        reading->count += values->values[outlet->event];
        reading->running_ns += running_ns;
        if (!outlet->lacks_a_core_type)
            reading->missed_ns += outlet->is_later_part ? -running_ns : missed_ns;
    }
}

/* Gives false if the group cannot be read. */
__attribute__((noinline)) static bool read_by_system_call(const struct group *group, struct reading *readings)
{
    struct group_values values, clock;

    if (!group_read(group, &values) || (group->clock && !group_read(group->clock, &clock)))
        return false;
    add_values(group, &values, group->clock ? clock.enabled_ns : values.enabled_ns, readings);
    return true;
}

/* On a hybrid CPU the time that one core type's event missed is, unless slots were short, the time that the others
 * ran. The first part is enabled last and read first, so what is left over is then zero or just below it. */
static void read_groups(struct perf_pass *pass, struct reading *readings, bool on_own_thread, uint64_t now_ns)
{
    for (size_t i = 0; i < pass->groups.count; i++) {
        const struct group *group = pass->groups.at[i];
        const struct group_values *values =
            group->shortcut && on_own_thread ? shortcut_read(group->shortcut, now_ns) : NULL;
        if (values)
            add_values(group, values, values->enabled_ns, readings);
        else if (group->outlets.count && !group->has_taps && !read_by_system_call(group, readings))
            spoil_outlets(group, readings, witness_holds(pass->witness) ? event_unreadable : descriptors_were_closed);
    }
    for (size_t i = 0; pass->has_later_parts && i < pass->reading_count; i++)
        if ((int64_t)readings[i].missed_ns < 0)
            readings[i].missed_ns = 0;
}

static void read_records(struct perf_pass *pass, struct reading *readings, bool on_own_thread)
{
    struct switch_counts counts =
        pass->trace ? switch_trace_drain(pass->trace) : own_switches_read(pass->own_switches, on_own_thread);
    uint64_t followed_ns =
        pass->accounts.totals && pass->from_records.count ? switch_trace_time_followed(pass->trace) : 0;

    for (size_t i = 0; i < pass->from_records.count; i++) {
        struct reading *reading = &readings[pass->from_records.at[i].reading];
        bool is_switches = pass->from_records.at[i].config == PERF_COUNT_SW_CONTEXT_SWITCHES;
        reading->count = is_switches ? counts.switches : counts.migrations;
        reading->running_ns = followed_ns;
        reading->losses = is_switches ? counts.switch_losses : counts.migration_losses;
    }
}

void perf_read(void *opaque, struct reading *readings, uint64_t now_ns)
{
    struct perf_pass *pass = opaque;
    bool on_own_thread = pass->signature && identity_now().thread == pass->opener.thread;

    readings += pass->first;
    for (size_t i = 0; i < pass->reading_count; i++)
        readings[i] = pass->blanks[i];
    if (pass->split && !witness_holds(pass->witness)) {
        for (size_t i = 0; i < pass->reading_count; i++)
            condition_worsen(&readings[i].condition, descriptors_were_closed);
        return;
    }
    read_groups(pass, readings, on_own_thread, now_ns);
    if (pass->split)
        split_read(pass->split, readings);
    if (pass->from_records.count || pass->split)
        read_records(pass, readings, on_own_thread);
    for (size_t i = 0; i < pass->from_accounts.count; i++)
        accounts_read(&pass->accounts, pass->from_accounts.at[i].config, on_own_thread,
                      &readings[pass->from_accounts.at[i].reading]);
}

/* A thread's report covers its whole life, so taps run only during the span. Their clocks run within that. */
static void enable_taps(const struct perf_pass *pass, bool enable)
{
    for (int round = 0; round < 2; round++)
        for (size_t i = 0; i < pass->groups.count; i++) {
            const struct group *group = pass->groups.at[i];
            bool is_clocks_round = round == (enable ? 1 : 0);
            if (group->has_taps && group->is_clock == is_clocks_round &&
                (!enable || (!group->starts_at_exec && group->turn == 0)))
                group_enable(group, enable);
        }
}

int perf_begin(void *opaque, struct span *span, uint64_t now_ns, struct hwtally_error *error)
{
    struct perf_pass *pass = opaque;

    (void)error;
    perf_read(pass, span->start, now_ns);
    if (pass->accounts.totals)
        pass->accounts.has_begun = true;
    if (pass->split) {
        split_begin(pass->split);
        enable_taps(pass, true);
        twins_enable(pass->split, true);
    }
    return 0;
}

void perf_end(void *opaque, struct span *span, uint64_t now_ns)
{
    struct perf_pass *pass = opaque;

    if (!witness_holds(pass->witness)) {
        pass->threads = descriptors_were_closed;
        perf_read(pass, span->stop, now_ns);
        return;
    }
    if (pass->split) {
        twins_enable(pass->split, false);
        enable_taps(pass, false);
        pass->rotation_ns = 0;
    }
    perf_read(pass, span->stop, now_ns);
    if (pass->split)
        split_end(pass->split);
    pass_audit(pass, span->start + pass->first, span->stop + pass->first);
}

bool perf_watch(void *opaque, struct watch *watch)
{
    const struct perf_pass *pass = opaque;

    watch->paces = pass->paces;
    watch->count = pass->reading_count;
    watch->sample = pass->core ? shortcut_sample : NULL;
    watch->sampled = pass->core;
    return pass->paces && identity_now().thread == pass->opener.thread &&
           (!pass->core || shortcut_watch(pass->core, watch)) &&
           (!pass->software || shortcut_watch(pass->software, watch));
}

/* ---- Upkeep ---- */

/* Looks random, and is 0 for 0. */
static uint32_t scramble(const struct perf_pass *pass, uint32_t number)
{
    uint64_t bits = number * pass->first_turn_began_ns * UINT64_C(0x9e3779b97f4a7c15);

    return (uint32_t)((bits ^ bits >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* Each round starts with any group, and each turn lasts from half to one and a half periods. Regular turns can fall in
 * step with a program's phases, so that a group sees only one of them and its interval shows no sign of that. */
static unsigned current_turn(const struct perf_pass *pass, unsigned turns)
{
    return (pass->rotations % turns + scramble(pass, pass->rotations / turns) % turns) % turns;
}

static uint64_t current_turn_ns(const struct perf_pass *pass)
{
    return pass->rotation_ns / 2 + pass->rotation_ns / 256 * (scramble(pass, ~pass->rotations) >> 24);
}

static void enable_turn(const struct perf_pass *pass, bool enable)
{
    for (size_t i = 0; i < pass->groups.count; i++) {
        const struct group *group = pass->groups.at[i];
        if (group->turns > 1 && group->turn == current_turn(pass, group->turns))
            group_enable(group, enable);
    }
}

static void rotate(struct perf_pass *pass)
{
    enable_turn(pass, false);
    pass->rotations++;
    enable_turn(pass, true);
}

struct upkeep perf_tend(void *opaque, uint64_t now_ns)
{
    struct perf_pass *pass = opaque;
    struct upkeep upkeep = {-1, UINT64_MAX};

    pass_note_cpu_time(pass);
    if (pass->split && pass->split->bell) /* first, so that a birth which the census has yet to see rings again */
        switch_trace_drain(pass->split->bell);
    if (pass->trace) {
        switch_trace_drain(pass->trace);
        upkeep.fd = switch_trace_stream(pass->trace)->epoll_fd;
    }
    if (pass->split)
        upkeep.next_ns = twins_tend(pass->split, now_ns);
    if (pass->rotation_ns && now_ns >= pass->next_rotation_ns) {
        if (pass->next_rotation_ns)
            rotate(pass);
        else
            pass->first_turn_began_ns = now_ns;
        pass->next_rotation_ns = now_ns + current_turn_ns(pass);
    }
    if (pass->rotation_ns)
        upkeep.next_ns = pass->next_rotation_ns;
    return upkeep;
}
