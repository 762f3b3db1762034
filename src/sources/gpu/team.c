#include "sources/gpu/team.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/identity.h"
#include "sources/gpu/worker.h"

#define LONGEST_WAIT_NS (2 * NS_PER_SECOND)
#define CLOSE_WAIT_NS NS_PER_SECOND
#define GLANCE_NS (50 * NS_PER_MS)
#define STALE_AFTER_NS (20 * NS_PER_MS)
/* No round comes after the last to pick up a late answer, so it is given at least this long. */
#define LAST_WAIT_NS (250 * NS_PER_MS)

static const struct condition no_answer = {
    HWTALLY_STATUS_FAILED,
    "the GPU's driver did not answer in time; use a longer interval, and if that does not help look for its errors in "
    "dmesg"};

/* All that a member's thread touches. */
struct errand {
    struct probe probe;
    bool is_abandoned;
    pid_t pids[];
};

static void run_errand(void *errand)
{
    probe_read(&((struct errand *)errand)->probe);
}

static void end_errand(void *opaque)
{
    struct errand *errand = opaque;

    if (errand->is_abandoned)
        errand->probe.gpu->abandoned_calls--;
    probe_close(&errand->probe);
    inventory_release(errand->probe.inventory);
    free(errand);
}

struct team *team_open(struct gpu_inventory *inventory, struct gpu_choice choice, struct gpu_question question,
                       bool has_pids)
{
    struct team *team = calloc(1, sizeof *team + choice.count * sizeof *team->members);

    if (!team)
        return NULL;
    team->process = identity_now().process;
    team->count = choice.count;
    for (size_t i = 0; i < team->count; i++) {
        struct team_member *member = &team->members[i];
        struct errand *errand = calloc(1, sizeof *errand + (has_pids ? MOST_PIDS : 0) * sizeof(pid_t));
        member->worker = errand ? worker_start(run_errand, end_errand, errand) : NULL;
        if (!member->worker) {
            free(errand);
            continue;
        }
        member->errand = errand;
        errand->probe = (struct probe){.inventory = inventory_hold(inventory),
                                       .gpu = &inventory->gpus[choice.numbers[i]],
                                       .question = question,
                                       .pids = errand->pids};
    }
    return team;
}

static void collect(struct team_member *member, uint64_t deadline_ns)
{
    struct probe *probe = &member->errand->probe;

    if (!worker_wait(member->worker, deadline_ns))
        return;
    member->is_out = false;
    member->took_ns = probe->snapshot.taken_ns - member->asked_ns;
    if (member->is_stale)
        return;
    struct arena spent = member->snapshot.arena;
    member->snapshot = probe->snapshot;
    probe->snapshot.arena = spent;
    member->condition = (struct condition){0};
}

struct round {
    bool only_opens;
    const pid_t *pids;
    size_t pid_count;
    uint64_t wait_ns;
    uint64_t catch_up_ns; /* a call that is still out is waited for until it is this old */
};

static void ask(struct team_member *member, const struct round *round, uint64_t now_ns)
{
    if (!member->worker || member->is_out || member->errand->probe.gpu->abandoned_calls)
        return;
    member->errand->probe.only_opens = round->only_opens;
    member->errand->probe.pid_count = round->pid_count;
    if (round->pid_count)
        memcpy(member->errand->pids, round->pids, round->pid_count * sizeof *round->pids);
    member->is_out = true;
    member->is_stale = round->only_opens;
    member->asked_ns = now_ns;
    worker_ask(member->worker);
}

static void run_round(struct team *team, struct round round)
{
    struct team_member *end = team->members + team->count;
    uint64_t now_ns = clock_now_ns();

    for (struct team_member *member = team->members; member < end; member++) {
        member->condition = member->worker ? no_answer : worker_refused;
        if (member->is_out)
            collect(member, 0); /* a late answer stands in, unless a newer one comes in time */
        ask(member, &round, now_ns);
    }
    /* Only now, or the others' counters would run on meanwhile. */
    for (struct team_member *member = team->members; round.catch_up_ns && member < end; member++) {
        if (!member->is_out || member->asked_ns >= now_ns)
            continue;
        collect(member, member->asked_ns + round.catch_up_ns);
        ask(member, &round, clock_now_ns());
    }
    for (struct team_member *member = team->members; member < end; member++) {
        if (member->is_out && member->asked_ns >= now_ns)
            collect(member, member->asked_ns + round.wait_ns);
        member->is_only_slow = member->condition.status && member->is_out && member->took_ns > round.wait_ns &&
                               member->took_ns < LONGEST_WAIT_NS && now_ns < member->asked_ns + 2 * member->took_ns;
    }
}

void team_prepare(struct team *team, uint64_t wait_ns)
{
    run_round(team, (struct round){.only_opens = true, .wait_ns = wait_ns});
}

void team_read(struct team *team, const pid_t *pids, size_t pid_count, uint64_t wait_ns)
{
    run_round(team, (struct round){.pids = pids, .pid_count = pid_count, .wait_ns = wait_ns});
}

void team_read_first(struct team *team, const pid_t *pids, size_t pid_count, uint64_t wait_ns)
{
    struct round round = {.pids = pids, .pid_count = pid_count, .wait_ns = wait_ns};
    struct team_member *end = team->members + team->count;

    run_round(team, round);
    uint64_t now_ns = clock_now_ns();
    for (struct team_member *member = team->members; member < end; member++)
        if (!member->condition.status && now_ns > member->snapshot.taken_ns + member->took_ns + STALE_AFTER_NS)
            ask(member, &round, now_ns);
    for (struct team_member *member = team->members; member < end; member++)
        if (member->is_out && member->asked_ns == now_ns)
            collect(member, now_ns + wait_ns);
}

void team_glance(struct team *team, const pid_t *pids, size_t pid_count, uint64_t wait_ns)
{
    team_read(team, pids, pid_count, GLANCE_NS);
    for (struct team_member *member = team->members; member < team->members + team->count; member++)
        member->is_only_slow =
            member->condition.status && member->is_out && clock_now_ns() < member->asked_ns + wait_ns;
}

void team_read_last(struct team *team, const pid_t *pids, size_t pid_count, uint64_t wait_ns)
{
    wait_ns = wait_ns > LAST_WAIT_NS ? wait_ns : LAST_WAIT_NS;
    run_round(team, (struct round){.pids = pids, .pid_count = pid_count, .wait_ns = wait_ns, .catch_up_ns = wait_ns});
    for (size_t i = 0; i < team->count; i++)
        team->members[i].is_only_slow = false; /* no later round will make up for this one */
}

void team_forget(struct team *team)
{
    for (size_t i = 0; i < team->count; i++)
        team->members[i].is_stale = true;
}

static void dismiss(struct team_member *member)
{
    member->is_out = member->is_out && !worker_wait(member->worker, 0);
    if (member->is_out) {
        member->errand->is_abandoned = true;
        member->errand->probe.gpu->abandoned_calls++;
    }
    worker_dismiss(member->worker);
}

void team_close(struct team *team)
{
    if (!team)
        return;
    struct team_member *end = team->members + team->count;
    /* A forked child has none of the threads, and their locks may be held for good. */
    bool has_threads = team->process == identity_now().process;
    uint64_t deadline_ns = clock_deadline_ns(CLOSE_WAIT_NS);

    for (struct team_member *member = team->members; has_threads && member < end; member++)
        if (member->worker)
            dismiss(member);
    for (struct team_member *member = team->members; member < end; member++) {
        if (has_threads && member->worker)
            worker_leave(member->worker, member->is_out ? 0 : deadline_ns);
        arena_free(&member->snapshot.arena);
    }
    free(team);
}

uint64_t team_wait_for_period(uint64_t period_ns)
{
    return period_ns && period_ns / 2 < LONGEST_WAIT_NS ? period_ns / 2 : LONGEST_WAIT_NS;
}
