#include "measure/request.h"

#include <math.h>

#include "base/text.h"
#include "model/limits.h"
#include "model/name.h"

struct offer request_offer(const struct metric *counter, const struct target *target, bool try_it)
{
    if (counter->source)
        return counter->source->source->offer(counter->source->self, counter, target, try_it);
    return (struct offer){.is_offline = true, .instances = counter->block->instances};
}

struct condition request_offline_condition(struct host *host, const struct metric *counter)
{
    const char *chip = counter->source ? host->chip : counter->block->device->info.name;

    return host_condition(host, HWTALLY_STATUS_UNSUPPORTED,
                          "%.100s is known only by its definitions; it can be listed and planned here, not measured",
                          chip ? chip : "the chip");
}

int request_add_counter(struct request *request, const struct metric *metric, uint32_t *position,
                        struct hwtally_error *error)
{
    size_t index = request->counters.count;

    if (map_get_index(&request->counter_positions, metric->identity, &index)) {
        /* Of two names for one event the plan shows the same, whichever came first. */
        if (strcmp(metric->name, request->counters.at[index].metric->name) < 0)
            request->counters.at[index].metric = metric;
        *position = (uint32_t)index;
        return 0;
    }
    struct request_counter counter = {metric, request_offer(metric, request->target, false)};
    if (counter.offer.is_offline && !(request->target->flags & HWTALLY_PLAN_ONLY))
        counter.offer.condition = request_offline_condition(request->catalog->host, metric);
    *position = (uint32_t)index;
    if (!LIST_PUSH(request->arena, &request->counters, counter) ||
        !map_put_index(&request->counter_positions, request->arena, metric->identity, index))
        return FAIL_NO_MEMORY(error);
    return 0;
}

static struct condition check_input(const struct request *request, const struct item *item, const struct input *input,
                                    const struct offer *offer)
{
    if (!status_has_number(offer->condition.status))
        return offer->condition;
    if (input->needs_instances && offer->layout == LAYOUT_THREADS)
        return (struct condition){HWTALLY_STATUS_UNSUPPORTED,
                                  "a program's threads are counted together, so only their sum is known; drop the "
                                  "roll-up, or use -a to roll up over CPUs"};
    if (input->has_instance && input->instance >= offer->instances)
        return host_condition(request->catalog->host, HWTALLY_STATUS_NOT_COUNTED,
                              "there is no instance %u; they run from 0 to %u", input->instance, offer->instances - 1);
    if (item->selection.place.has_cpu && item->compiled.spans_instances)
        return (struct condition){HWTALLY_STATUS_UNSUPPORTED,
                                  "an instance or a roll-up has no value for one CPU; leave out the {cpu#N}"};
    if (item->selection.place.has_cpu && offer->layout != LAYOUT_CPUS && !offer->is_offline)
        return (struct condition){HWTALLY_STATUS_UNSUPPORTED,
                                  "it is not counted on each CPU apart; only thread events are, and only with -a"};
    return (struct condition){0};
}

static int bind_counters(struct request *request, struct item *item, struct hwtally_error *error)
{
    struct map seen = {0};
    struct arena scratch = {0};
    int code = 0;

    for (size_t i = 0; !code && i < item->compiled.input_count; i++) {
        struct binding *binding = &item->bindings[i];
        const struct metric *metric = item->compiled.inputs[i].counter;
        *binding = (struct binding){.input = &item->compiled.inputs[i], .instances = 1};
        if (metric->length || (code = request_add_counter(request, metric, &binding->counter, error)))
            continue;
        const struct offer *offer = &request->counters.at[binding->counter].offer;
        binding->instances = offer->instances;
        binding->layout = offer->layout;
        condition_worsen(&item->condition, check_input(request, item, binding->input, offer));
        if (!map_get(&seen, metric->identity) && (!map_put(&seen, &scratch, metric->identity, metric) ||
                                                  !LIST_PUSH(request->arena, &item->counters, binding->counter)))
            code = FAIL_NO_MEMORY(error);
    }
    arena_free(&scratch);
    return code;
}

static int add_item(struct request *request, const struct selection *selection, size_t *steps,
                    struct hwtally_error *error)
{
    struct item item = {.selection = *selection, .condition = selection->place.absent, .pass = ANY_PASS};

    TRY(compile_reference(request->catalog, &selection->reference, request->arena, &item.compiled, error));
    *steps += item.compiled.program.step_count;
    if (*steps > LIMIT_REQUEST_STEPS)
        return FAIL(error, HWTALLY_ERROR_LIMIT, "Split the request.",
                    "written out, the request's formulas pass the limit of 4,000,000 steps");
    condition_worsen(&item.condition, item.compiled.absent);
    if (item.compiled.tasks_only && request->target->kind == HWTALLY_TARGET_SYSTEM)
        condition_worsen(&item.condition, (struct condition){HWTALLY_STATUS_UNSUPPORTED,
                                                             "it describes a program, not whole CPUs; leave out -a"});
    item.bindings = ARENA_NEW(request->arena, struct binding, item.compiled.input_count);
    if (!item.bindings)
        return FAIL_NO_MEMORY(error);
    TRY(bind_counters(request, &item, error));
    return LIST_PUSH(request->arena, &request->items, item) ? 0 : FAIL_NO_MEMORY(error);
}

/* ---- Rows ---- */

static int parse_per(const struct request *request, const char *per, bool *per_cpu, struct hwtally_error *error)
{
    struct string_list keys = {0};

    TRY(name_list_split(per ? per : "", request->arena, &keys, error));
    for (size_t i = 0; i < keys.count; i++) {
        if (!text_equal(keys.at[i], "cpu"))
            return FAIL(error, HWTALLY_ERROR_INVALID, "Use --per cpu, with -a.",
                        "values cannot be broken down by '%.100s'", keys.at[i]);
        if (request->target->kind != HWTALLY_TARGET_SYSTEM)
            return FAIL(error, HWTALLY_ERROR_INVALID, "Add -a, or in the library use HWTALLY_TARGET_SYSTEM.",
                        "values can be broken down by cpu only when whole CPUs are measured");
        *per_cpu = true;
    }
    return 0;
}

static bool has_value_per_cpu(const struct item *item)
{
    for (size_t i = 0; i < item->compiled.input_count; i++) {
        const struct binding *binding = &item->bindings[i];
        if (!binding->input->counter->length && binding->layout != LAYOUT_CPUS)
            return false;
    }
    return item->counters.count && !item->compiled.spans_instances;
}

static const struct metric *plain_counter_of(const struct item *item)
{
    if (!item->compiled.is_direct || item->condition.status || item->bindings[0].instances != 1)
        return NULL;
    const struct metric *counter = item->bindings[0].input->counter;
    return !counter->length && counter->kind == HWTALLY_KIND_COUNTER && metric_reads_integers(counter) ? counter : NULL;
}

static int add_row(struct request *request, const struct item *item, int cpu, int cpu_index,
                   struct hwtally_error *error)
{
    struct row row = {
        item,
        cpu_index,
        plain_counter_of(item),
        {.metric = item->selection.name, .unit = item->compiled.unit, .coverage = 1, .low = NAN, .high = NAN}};

    if (cpu >= 0) {
        struct hwtally_scope_entry entry = {"cpu", NULL, cpu};
        struct hwtally_scope scope = {arena_copy(request->arena, &entry, 1, sizeof entry), 1};
        row.blank.scope = scope.entries ? arena_copy(request->arena, &scope, 1, sizeof scope) : NULL;
    }
    return (cpu < 0 || row.blank.scope) && LIST_PUSH(request->arena, &request->rows, row) ? 0 : FAIL_NO_MEMORY(error);
}

static int add_rows(struct request *request, const struct item *item, bool per_cpu, struct hwtally_error *error)
{
    const struct cpu_list *cpus = &request->catalog->host->cpus;
    const struct place *place = &item->selection.place;

    if (place->has_cpu) {
        size_t index = 0;
        while (index < cpus->count && cpus->at[index] != place->cpu)
            index++;
        return add_row(request, item, place->cpu, (int)index, error);
    }
    TRY(add_row(request, item, -1, ALL_CPUS, error));
    for (size_t i = 0; per_cpu && has_value_per_cpu(item) && i < cpus->count; i++)
        TRY(add_row(request, item, cpus->at[i], (int)i, error));
    return 0;
}

int request_make(struct request *request, const char *metrics, const char *per, struct hwtally_error *error)
{
    struct selection_list selections;
    bool per_cpu = false;
    size_t steps = 0;

    TRY(parse_per(request, per, &per_cpu, error));
    TRY(expand_names(request->catalog, metrics, 0, request->arena, &selections, error));
    for (size_t i = 0; i < selections.count; i++)
        TRY(add_item(request, &selections.at[i], &steps, error));
    TRY(request_schedule(request, error));
    for (size_t i = 0; i < request->items.count; i++)
        TRY(add_rows(request, &request->items.at[i], per_cpu, error));
    return 0;
}
