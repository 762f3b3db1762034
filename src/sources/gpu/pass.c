#include "sources/gpu/pass.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task.h"
#include "sources/gpu/clients.h"
#include "sources/gpu/metrics.h"
#include "sources/gpu/team.h"
#include "sources/gpu/view.h"

#define OPEN_WAIT_NS NS_PER_SECOND
/* No tick comes after the last reading to pick up a late answer, so it is given at least this long. */
#define END_WAIT_NS (250 * NS_PER_MS)

static const struct condition has_ended = {
    HWTALLY_STATUS_NOT_COUNTED, "the process had ended when it was read; use a shorter interval to see it sooner"};
static const struct condition too_many = {
    HWTALLY_STATUS_PARTIAL, "only the first 4,096 of its processes are counted; use the whole GPU's figure"};

struct gpu_pass {
    struct arena arena;
    const struct root *root;
    struct pass_request request;
    struct team *team;
    struct series *series; /* for each channel, one for each GPU */
    bool has_first_round;  /* `open` took it, and `begin` has yet to use it */

    /* Only where the target's own use is asked for. */
    pid_t *pids;
    size_t pid_count;
    struct client_book *books;
    struct gpu_process *own; /* of each GPU */
    uint64_t *busy_since_ns;
    bool pids_can_match; /* the drivers' ids are known to be this namespace's */
};

int gpu_pass_open(void *opaque, const struct pass_request *request, void **result, struct hwtally_error *error)
{
    const struct gpu_view *view = opaque;
    const struct offer *offer = &request->channels[0].offer;
    struct gpu_question question = {.backends = view->backends};
    struct gpu_pass *pass = calloc(1, sizeof *pass);

    if (!pass)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < request->channel_count; i++)
        gpu_question_add(&question, request->channels[i].counter->event);
    pass->root = &view->host->root;
    pass->request = *request;
    pass->series = ARENA_NEW(&pass->arena, struct series, request->channel_count * offer->instances);
    if (question.wants_clients) {
        pass->pids = ARENA_NEW(&pass->arena, pid_t, MOST_PIDS);
        pass->books = ARENA_NEW(&pass->arena, struct client_book, offer->instances);
        pass->own = ARENA_NEW(&pass->arena, struct gpu_process, offer->instances);
        pass->busy_since_ns = ARENA_NEW(&pass->arena, uint64_t, offer->instances);
        pass->pids_can_match = pid_namespace_is_first(pass->root);
    }
    if (pass->series && (!question.wants_clients || (pass->pids && pass->books && pass->own && pass->busy_since_ns)))
        pass->team = team_open(view->host->gpu_inventory, (struct gpu_choice){offer->ids, offer->instances}, question,
                               question.wants_clients);
    if (!pass->team) {
        gpu_pass_close(pass);
        return FAIL_NO_MEMORY(error);
    }
    /* A command starts just after this, and its `duration` runs from before `begin`. It must not include a read. */
    pass->has_first_round = request->target->kind == HWTALLY_TARGET_COMMAND && !request->target->period_ns;
    if (pass->has_first_round)
        team_read(pass->team, &request->target->pid, question.wants_clients, team_wait_for_period(0));
    else
        team_prepare(pass->team, OPEN_WAIT_NS);
    *result = pass;
    return 0;
}

/* ---- The target's own use ---- */

/* Gives the condition of the list. It is never empty, since that would ask for every process. */
static struct condition list_target(struct gpu_pass *pass)
{
    const struct target *target = pass->request.target;
    pid_t first = target->pid ? target->pid : getpid();
    bool has_all = task_list_tree(pass->root, first, pass->pids, MOST_PIDS, &pass->pid_count);
    bool is_over = (target->totals && target->totals->known) || pass->pid_count == 0;

    if (is_over) {
        pass->pids[0] = first;
        pass->pid_count = 1;
    }
    return is_over ? has_ended : has_all ? (struct condition){0} : too_many;
}

static void spoil(struct gpu_process *own, struct condition condition)
{
    condition_worsen(&own->memory.condition, condition);
    condition_worsen(&own->busy.condition, condition);
}

/* A time in which the target had no client on the GPU must weigh in its mean like any other. */
static void time_busy_share(struct reading *busy, uint64_t *since_ns, uint64_t now_ns)
{
    busy->running_ns = *since_ns ? now_ns - *since_ns : 0;
    if (busy->condition.reason != nothing_new.reason)
        *since_ns = now_ns;
}

/* In a container, a number that matches may be chance, and none that matches proves nothing. Some drivers do translate
 * the ids: that is believed once a list holds one of the target's, and no id that names nothing here. */
static void sum_own_use(struct gpu_pass *pass, struct condition target)
{
    const struct team_member *members = pass->team->members;

    for (size_t i = 0; i < pass->team->count; i++) {
        const struct gpu_clients *clients = &members[i].snapshot.clients;
        if (members[i].condition.status)
            continue;
        client_book_update(&pass->books[i], clients);
        size_t matches = client_book_sum(&pass->books[i], pass->pids, pass->pid_count, &pass->own[i]);
        time_busy_share(&pass->own[i].busy, &pass->busy_since_ns[i], members[i].snapshot.taken_ns);
        spoil(&pass->own[i], target);
        if (matches && clients->may_be_in_other_namespace && !pass->pids_can_match)
            pass->pids_can_match = clients_are_all_here(pass->root, clients);
    }
    for (size_t i = 0; i < pass->team->count; i++)
        if (members[i].snapshot.clients.may_be_in_other_namespace && !pass->pids_can_match)
            spoil(&pass->own[i], other_pid_namespace);
}

/* ---- Readings ---- */

static struct reading reading_of(struct gpu_pass *pass, const struct metric *metric, size_t gpu, struct series *series)
{
    const struct team_member *member = &pass->team->members[gpu];

    /* A change needs two readings in a row, which a GPU that is slower than the ticks would never give. */
    if (member->is_only_slow && metric->kind == HWTALLY_KIND_COUNTER)
        return (struct reading){.condition = nothing_new};
    if (member->condition.status)
        return (struct reading){.condition = member->condition};
    if (metric->owner == OWNER_PROCESS)
        return metric->event == GPU_PROCESS_MEMORY ? pass->own[gpu].memory : pass->own[gpu].busy;
    struct gpu_answer answer = gpu_answer_for(&member->snapshot, metric->event);
    if ((metric->event == GPU_ENERGY || metric->event == GPU_POWER) && series_awaits_refresh(series, &answer))
        return (struct reading){.condition = nothing_new};
    if (metric->kind == HWTALLY_KIND_GAUGE)
        return series_gauge(series, &answer, metric->max);
    struct reading reading = series_counter(series, &answer, member->snapshot.taken_ns);
    double count = reading.real / (metric->scale != 0 ? metric->scale : 1) + 0.5;
    reading.count = count < 0x1p64 ? (uint64_t)count : UINT64_MAX;
    return reading;
}

static void read_within(struct gpu_pass *pass, struct reading *readings, uint64_t wait_ns, bool is_last)
{
    struct condition target = pass->pids ? list_target(pass) : (struct condition){0};
    struct series *series = pass->series;

    if (!pass->has_first_round)
        team_read(pass->team, pass->pids, pass->pid_count, wait_ns);
    pass->has_first_round = false;
    for (size_t gpu = 0; is_last && gpu < pass->team->count; gpu++)
        pass->team->members[gpu].is_only_slow = false; /* no later reading will make up for this one */
    if (pass->pids)
        sum_own_use(pass, target);
    for (size_t i = 0; i < pass->request.channel_count; i++) {
        const struct channel *channel = &pass->request.channels[i];
        for (size_t gpu = 0; gpu < pass->team->count; gpu++)
            readings[channel->first + gpu] = reading_of(pass, channel->counter, gpu, series++);
    }
}

void gpu_pass_read(void *opaque, struct reading *readings, uint64_t now_ns)
{
    struct gpu_pass *pass = opaque;

    (void)now_ns;
    read_within(pass, readings, team_wait_for_period(pass->request.target->period_ns), false);
}

/* A pass stays open between spans. What was seen in the last one says nothing of this one. */
int gpu_pass_begin(void *opaque, struct span *span, uint64_t now_ns, struct hwtally_error *error)
{
    struct gpu_pass *pass = opaque;

    (void)error;
    memset(pass->series, 0, pass->request.channel_count * pass->team->count * sizeof *pass->series);
    for (size_t i = 0; pass->books && i < pass->team->count; i++) {
        client_book_free(&pass->books[i]);
        pass->busy_since_ns[i] = 0;
    }
    team_forget(pass->team);
    gpu_pass_read(pass, span->start, now_ns);
    for (size_t i = 0; i < pass->request.channel_count; i++) {
        const struct channel *channel = &pass->request.channels[i];
        for (size_t at = channel->first; at < channel->first + pass->team->count; at++)
            if (metric_is_sampled(channel->counter) && span->start[at].running_ns)
                span->start[at] = (struct reading){.condition = nothing_before};
    }
    return 0;
}

void gpu_pass_end(void *opaque, struct span *span, uint64_t now_ns)
{
    struct gpu_pass *pass = opaque;
    uint64_t wait_ns = team_wait_for_period(pass->request.target->period_ns);

    (void)now_ns;
    team_catch_up(pass->team, END_WAIT_NS);
    read_within(pass, span->stop, wait_ns > END_WAIT_NS ? wait_ns : END_WAIT_NS, true);
}

void gpu_pass_close(void *opaque)
{
    struct gpu_pass *pass = opaque;

    for (size_t i = 0; pass->team && pass->books && i < pass->team->count; i++)
        client_book_free(&pass->books[i]);
    team_close(pass->team);
    arena_free(&pass->arena);
    free(pass);
}
