/* schedule.c: from the planner's passes to what each source is asked to open, and where each input will be read. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "measure/request.h"

struct scheduler {
    struct request *request;
    struct hwtally_error *error;
    struct arena scratch;
    struct plan_problem problem;
    struct plan plan;
    struct map first_readings; /* by pass and counter */
};

static bool ask_source(void *data, const struct metric *const *counters, size_t count)
{
    const struct source_instance *source = counters[0]->source;

    return source->source->fits(source->self, counters, count, data);
}

static bool is_live(const struct item *item)
{
    return status_has_number(item->condition.status);
}

/* Instructions say best whether two runs did the same work. Page faults need no slot and no PMU. */
static int find_references(struct scheduler *scheduler)
{
    static const char *const names[] = {"instructions:u", "page-faults"};
    struct request *request = scheduler->request;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct metric *metric;
        uint32_t position;
        TRY(catalog_find(request->catalog, names[i], SEARCH_QUICK, NULL, &metric, scheduler->error));
        if (!metric || !status_has_number(request_offer(metric, request->target, false).condition.status))
            continue;
        TRY(request_add_counter(request, metric, &position, scheduler->error));
        if (!LIST_PUSH(&scheduler->scratch, &scheduler->problem.references, position))
            return FAIL_NO_MEMORY(scheduler->error);
    }
    return 0;
}

static int make_plan(struct scheduler *scheduler)
{
    struct request *request = scheduler->request;
    struct plan_problem *problem = &scheduler->problem;
    const struct metric **counters = ARENA_NEW(&scheduler->scratch, const struct metric *, request->counters.count);
    struct index_list *bundles = ARENA_NEW(&scheduler->scratch, struct index_list, request->items.count);

    if (!counters || !bundles)
        return FAIL_NO_MEMORY(scheduler->error);
    for (size_t i = 0; i < request->counters.count; i++)
        counters[i] = request->counters.at[i].metric;
    for (size_t i = 0; i < request->items.count; i++)
        if (is_live(&request->items.at[i]))
            bundles[i] = request->items.at[i].counters;
    *problem =
        (struct plan_problem){counters,   request->counters.count, bundles, request->items.count, problem->references,
                              ask_source, (void *)request->target};
    return plan_make(problem, &scheduler->scratch, &scheduler->plan, scheduler->error);
}

/* ---- Multiplexing ---- */

static int fit_together(struct scheduler *scheduler, const struct index_list *positions, bool *fit)
{
    struct arena scratch = {0};
    const struct metric **counters = ARENA_NEW(&scratch, const struct metric *, positions->count);
    struct index_list all = {ARENA_NEW(&scratch, uint32_t, positions->count), positions->count, positions->count};
    struct plan_problem problem = {counters, all.count, &all, 1, {0}, ask_source, scheduler->problem.data};
    struct plan plan = {0};

    for (uint32_t i = 0; counters && all.at && i < all.count; i++) {
        counters[i] = scheduler->problem.counters[positions->at[i]];
        all.at[i] = i;
    }
    int code =
        counters && all.at ? plan_make(&problem, &scratch, &plan, scheduler->error) : FAIL_NO_MEMORY(scheduler->error);
    *fit = plan.pass_count == 1;
    arena_free(&scratch);
    return code;
}

/* What cannot take turns has to fit all at once. The metrics that were asked for first get the slots. */
static int drop_what_cannot_rotate(struct scheduler *scheduler, bool *has_dropped)
{
    struct request *request = scheduler->request;
    bool *is_admitted = ARENA_NEW(&scheduler->scratch, bool, request->counters.count);
    struct index_list admitted = {0};

    if (!is_admitted)
        return FAIL_NO_MEMORY(scheduler->error);
    for (struct item *item = request->items.at; item < request->items.at + request->items.count; item++) {
        size_t before = admitted.count;
        bool fit = true;
        for (size_t i = 0; is_live(item) && i < item->counters.count; i++) {
            uint32_t counter = item->counters.at[i];
            const struct block *block = request->counters.at[counter].metric->block;
            bool needs_a_slot = block_pool(block)->slots != SLOTS_UNLIMITED || block->stage || block->exclusive;
            if (needs_a_slot && !block->rotates && !is_admitted[counter] &&
                !LIST_PUSH(&scheduler->scratch, &admitted, counter))
                return FAIL_NO_MEMORY(scheduler->error);
        }
        if (admitted.count > before)
            TRY(fit_together(scheduler, &admitted, &fit));
        for (size_t i = before; i < admitted.count; i++)
            is_admitted[admitted.at[i]] = fit;
        if (fit)
            continue;
        admitted.count = before;
        *has_dropped = true;
        item->condition = (struct condition){HWTALLY_STATUS_NOT_COUNTED,
                                             "no slot was left for it, and such counters cannot take turns; use "
                                             "--replay to run the command once for each pass"};
    }
    return 0;
}

/* ---- Channels ---- */

static struct leg *leg_for(struct request *request, struct pass *pass, const struct source_instance *source)
{
    for (size_t i = 0; i < pass->legs.count; i++)
        if (pass->legs.at[i].source == source)
            return &pass->legs.at[i];
    return LIST_PUSH(request->arena, &pass->legs, ((struct leg){.source = source}))
               ? &pass->legs.at[pass->legs.count - 1]
               : NULL;
}

/* When multiplexing, the planner's passes are groups of one pass, and what does not rotate is counted just once. */
static const char *key_of(const struct scheduler *scheduler, size_t planned_pass, uint32_t counter, char key[48])
{
    const struct request *request = scheduler->request;
    bool is_counted_once = request->is_multiplexed && !request->counters.at[counter].metric->block->rotates;

    snprintf(key, 48, "%zu %u", is_counted_once ? 0 : planned_pass, counter);
    return key;
}

static int add_channels(struct scheduler *scheduler, size_t planned_pass, const struct source_instance *source)
{
    struct request *request = scheduler->request;
    const struct index_list *counters = &scheduler->plan.passes[planned_pass];

    for (size_t i = 0; i < counters->count; i++) {
        const struct request_counter *counter = &request->counters.at[counters->at[i]];
        struct channel channel = {counter->metric, counter->offer, 0, request->reading_count};
        char key[48];
        size_t known;
        if (counter->metric->source != source ||
            map_get_index(&scheduler->first_readings, key_of(scheduler, planned_pass, counters->at[i], key), &known))
            continue;
        channel.group = request->is_multiplexed ? (unsigned)planned_pass : 0;
        struct leg *leg = leg_for(request, &request->passes[request->is_multiplexed ? 0 : planned_pass], source);
        const char *kept_key = arena_string(&scheduler->scratch, key);
        if (!leg || !kept_key || !LIST_PUSH(request->arena, &leg->channels, channel) ||
            !map_put_index(&scheduler->first_readings, &scheduler->scratch, kept_key, channel.first))
            return FAIL_NO_MEMORY(scheduler->error);
        request->reading_count += counter->offer.instances;
        request->uses_totals |= counter->offer.uses_totals;
    }
    return 0;
}

static void bind_to_pass(const struct scheduler *scheduler, struct binding *binding, uint32_t planned_pass)
{
    char key[48];

    binding->pass = scheduler->request->is_multiplexed ? 0 : planned_pass;
    map_get_index(&scheduler->first_readings, key_of(scheduler, planned_pass, binding->counter, key), &binding->first);
}

static int bind_items(struct scheduler *scheduler)
{
    static const struct condition across_passes = {
        HWTALLY_STATUS_ESTIMATED,
        "its inputs do not fit one pass, and come from different runs; it holds as far as the runs are alike"};
    struct request *request = scheduler->request;
    uint32_t *planned_pass_of = ARENA_NEW(&scheduler->scratch, uint32_t, request->counters.count);

    if (!planned_pass_of)
        return FAIL_NO_MEMORY(scheduler->error);
    for (size_t i = 0; i < request->items.count; i++) {
        struct item *item = &request->items.at[i];
        if (!is_live(item))
            continue;
        for (size_t k = 0; k < item->counters.count; k++)
            planned_pass_of[item->counters.at[k]] = scheduler->plan.pass_of[i][k];
        for (struct binding *binding = item->bindings; binding < item->bindings + item->compiled.input_count;
             binding++) {
            if (binding->input->counter->length)
                continue;
            bind_to_pass(scheduler, binding, planned_pass_of[binding->counter]);
            if (item->pass == ANY_PASS)
                item->pass = binding->pass;
            else if (item->pass != binding->pass)
                condition_worsen(&item->condition, across_passes);
        }
    }
    return 0;
}

static int make_passes(struct scheduler *scheduler)
{
    struct request *request = scheduler->request;
    const struct catalog *catalog = request->catalog;
    const struct plan *plan = &scheduler->plan;

    request->pass_count = request->is_multiplexed ? 1 : plan->pass_count;
    request->passes = ARENA_NEW(request->arena, struct pass, request->pass_count);
    if (!request->passes)
        return FAIL_NO_MEMORY(scheduler->error);
    for (size_t source = 0; source < catalog->source_count; source++)
        for (size_t pass = 0; pass < plan->pass_count; pass++)
            TRY(add_channels(scheduler, pass, &catalog->sources[source]));
    if (plan->reference != NO_REFERENCE) {
        const struct request_counter *reference = &request->counters.at[plan->reference];
        request->reference = reference->metric;
        for (uint32_t pass = 0; pass < request->pass_count; pass++) {
            struct binding *binding = &request->passes[pass].reference;
            *binding = (struct binding){.counter = plan->reference, .instances = reference->offer.instances};
            bind_to_pass(scheduler, binding, pass);
        }
    }
    return bind_items(scheduler);
}

/* ---- The plan as users see it ---- */

static const char *const *finish_names(struct arena *arena, struct string_list *names, bool sort)
{
    if (sort && names->count)
        qsort(names->at, names->count, sizeof *names->at, text_compare_pointers);
    return LIST_PUSH(arena, names, NULL) ? names->at : NULL;
}

static bool publish_plan(const struct scheduler *scheduler)
{
    struct request *request = scheduler->request;
    const struct plan *plan = &scheduler->plan;
    struct arena *arena = request->arena;
    struct string_list split = {0}, left_out = {0}, reasons = {0};
    size_t count = plan->passes[0].count ? plan->pass_count : 0;
    const char *const **passes = ARENA_NEW(arena, const char *const *, count + 1);
    bool stored = passes != NULL;

    for (size_t pass = 0; stored && pass < count; pass++) {
        struct string_list names = {0};
        for (size_t i = 0; stored && i < plan->passes[pass].count; i++)
            stored = LIST_PUSH(arena, &names, request->counters.at[plan->passes[pass].at[i]].metric->name);
        stored = stored && (passes[pass] = finish_names(arena, &names, true));
    }
    for (size_t i = 0; stored && i < request->items.count; i++) {
        const struct item *item = &request->items.at[i];
        if (!is_live(item))
            stored =
                LIST_PUSH(arena, &left_out, item->selection.name) && LIST_PUSH(arena, &reasons, item->condition.reason);
        else if (plan->is_split[i])
            stored = LIST_PUSH(arena, &split, item->selection.name);
    }
    request->plan = (struct hwtally_plan){(unsigned)count,
                                          count ? (unsigned)plan->lower_bound : 0,
                                          passes,
                                          finish_names(arena, &split, true),
                                          finish_names(arena, &left_out, false),
                                          finish_names(arena, &reasons, false)};
    return stored && request->plan.split && request->plan.left_out && request->plan.left_out_reasons;
}

static int schedule(struct scheduler *scheduler)
{
    struct request *request = scheduler->request;
    uint64_t flags = request->target->flags;
    bool has_dropped = false;

    if (flags & HWTALLY_CHECK_PASSES && !(flags & HWTALLY_MULTIPLEX))
        TRY(find_references(scheduler));
    TRY(make_plan(scheduler));
    if (flags & HWTALLY_MULTIPLEX && scheduler->plan.pass_count > 1)
        TRY(drop_what_cannot_rotate(scheduler, &has_dropped));
    if (has_dropped)
        TRY(make_plan(scheduler));
    request->is_multiplexed = flags & HWTALLY_MULTIPLEX && scheduler->plan.pass_count > 1;
    TRY(make_passes(scheduler));
    return publish_plan(scheduler) ? 0 : FAIL_NO_MEMORY(scheduler->error);
}

int request_schedule(struct request *request, struct hwtally_error *error)
{
    struct scheduler scheduler = {.request = request, .error = error};
    int code = schedule(&scheduler);

    arena_free(&scheduler.scratch);
    return code;
}
