#include "measure/still.h"

#include "base/clock.h"

bool still_prepare(struct still *still, const struct request *request, struct arena *arena)
{
    const struct pass *pass = &request->passes[0];

    if (request->target->kind != HWTALLY_TARGET_THREAD || request->pass_count > 1 || request->is_multiplexed ||
        pass->legs.count != 1 || !pass->legs.at[0].source->source->watch)
        return true;
    still->leg = &pass->legs.at[0];
    for (size_t i = 0; i < request->items.count; i++) {
        const struct item *item = &request->items.at[i];
        bool is_length = item->compiled.is_direct && item->compiled.inputs[0].counter->length;
        bool is_proportional =
            is_length ? item->compiled.inputs[0].counter->length == LENGTH_DURATION : item->compiled.is_direct;
        if (!is_proportional && status_has_number(item->condition.status))
            return true;
    }
    still->one_second = ARENA_NEW(arena, struct hwtally_value, request->rows.count);
    return still->one_second != NULL;
}

static void move_on(const struct still *still, const struct reading *from, uint64_t ns, struct reading *to)
{
    for (size_t i = 0; i < still->watch.count; i++) {
        to[i] = from[i];
        to[i].count += still->watch.paces[i].counts_time ? ns : 0;
        to[i].running_ns += still->watch.paces[i].is_running ? ns : 0;
    }
}

static uint64_t since_watch(const struct still *still, uint64_t ns)
{
    return ns > still->watch.as_of_ns ? ns - still->watch.as_of_ns : 0;
}

void still_arm(struct still *still, struct stretch_reader *reader, const struct stretch *stretch,
               struct reading *scratch)
{
    still->is_armed = still->leg->source->source->watch(still->leg->open, &still->watch) && !still->watch.sample;
    if (!still->is_armed)
        return;
    uint32_t thread = identity_now().thread;
    still->has_one_second &=
        thread == still->thread; /* another thread has other counters, perhaps with other statuses */
    still->thread = thread;
    if (!still->one_second || still->has_one_second)
        return;
    struct stretch second = {stretch->stop, scratch, &(struct pass_outcome){.ended_ns = NS_PER_SECOND}, NULL, NULL};
    move_on(still, second.start, NS_PER_SECOND, second.stop);
    stretch_evaluate(reader, &second, still->one_second);
    still->has_one_second = true;
}

void still_settle(struct still *still, const struct stretch *stretch, bool has_ended)
{
    const struct pass_outcome *outcome = &stretch->passes[0];

    if (!still->is_pending)
        return;
    still->is_pending = false;
    move_on(still, stretch->stop, since_watch(still, outcome->began_ns), stretch->start);
    if (!has_ended) {
        still->is_armed = false;
        return;
    }
    move_on(still, stretch->start, outcome->ended_ns - outcome->began_ns, stretch->stop);
    still->watch.as_of_ns += since_watch(still, outcome->began_ns) + (outcome->ended_ns - outcome->began_ns);
}

void still_reconcile(const struct still *still, const struct reading *start, struct reading *later)
{
    for (size_t i = 0; still->began_still && i < still->watch.count; i++)
        if (later[i].count < start[i].count && status_has_number(later[i].condition.status))
            later[i].count = start[i].count;
}
