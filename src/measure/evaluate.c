#include "measure/evaluate.h"

#include <math.h>
#include <stdio.h>

bool evaluator_prepare(struct evaluator *evaluator, const struct request *request, struct arena *arena)
{
    size_t most_inputs = 0, most_numbers = 0;

    evaluator->request = request;
    for (const struct item *item = request->items.at; item < request->items.at + request->items.count; item++) {
        size_t width = 1, numbers = 0;
        if (!status_has_number(item->condition.status))
            continue;
        for (size_t i = 0; i < item->compiled.input_count; i++) {
            width = item->bindings[i].instances > width ? item->bindings[i].instances : width;
            numbers += item->bindings[i].instances;
        }
        most_inputs = item->compiled.input_count > most_inputs ? item->compiled.input_count : most_inputs;
        most_numbers = numbers > most_numbers ? numbers : most_numbers;
        if (!workspace_reserve(&evaluator->workspace, arena, &item->compiled.program, width))
            return false;
    }
    evaluator->inputs = ARENA_NEW(arena, struct vector, most_inputs);
    evaluator->numbers = ARENA_NEW(arena, double, most_numbers);
    evaluator->lows = ARENA_NEW(arena, double, most_numbers);
    evaluator->highs = ARENA_NEW(arena, double, most_numbers);
    return evaluator->inputs && evaluator->numbers && evaluator->lows && evaluator->highs;
}

/* ---- One instance of one counter ---- */

struct scaled {
    uint64_t count; /* raw */
    double number, low, high, coverage;
    uint64_t running_ns;
    struct condition condition;
};

static void scale_for_missed_time(struct scaled *amount, uint64_t missed_ns, const struct slices *slices)
{
    double seen = amount->number;

    if (!amount->running_ns) {
        condition_worsen(&amount->condition,
                         (struct condition){HWTALLY_STATUS_NOT_COUNTED,
                                            "it never got a slot in that time; measure for longer, ask for fewer "
                                            "events, or use --replay"});
        return;
    }
    condition_worsen(&amount->condition,
                     (struct condition){HWTALLY_STATUS_ESTIMATED,
                                        "it took turns with other counters, and is scaled up; for exact counts ask "
                                        "for fewer events, or use --replay"});
    amount->coverage = (double)amount->running_ns / ((double)amount->running_ns + (double)missed_ns);
    amount->number = seen / amount->coverage;
    double half_width = slices ? slices_half_width(slices, missed_ns) : NAN;
    amount->low = amount->number - half_width < seen ? seen : amount->number - half_width;
    amount->high = amount->number + half_width;
}

static struct scaled amount_of(const struct metric *counter, const struct stretch *stretch, size_t index)
{
    const struct reading *start = &stretch->start[index], *stop = &stretch->stop[index];
    struct scaled amount = {.count = stop->count, .coverage = 1, .condition = stop->condition};
    bool accumulates = counter->kind == HWTALLY_KIND_COUNTER, is_whole = metric_reads_integers(counter);

    if (accumulates) {
        condition_worsen(&amount.condition, start->condition);
        amount.count = reading_difference(counter, start, stop);
        amount.running_ns = stop->running_ns > start->running_ns ? stop->running_ns - start->running_ns : 0;
    }
    if (accumulates && is_whole && !counter->bits && stop->count < start->count)
        condition_worsen(&amount.condition, (struct condition){HWTALLY_STATUS_NOT_COUNTED,
                                                               "the counter was reset meanwhile; measure again"});
    if (stop->losses != start->losses)
        condition_worsen(&amount.condition,
                         (struct condition){HWTALLY_STATUS_PARTIAL,
                                            "records came faster than they were read, and some were lost; with "
                                            "`sudo sysctl kernel.perf_event_paranoid=1` switches need no records"});
    amount.number = is_whole ? (double)amount.count : stop->real - (accumulates ? start->real : 0);
    amount.low = amount.high = amount.number;
    if (accumulates && stop->missed_ns > start->missed_ns)
        scale_for_missed_time(&amount, stop->missed_ns - start->missed_ns,
                              stretch->slices ? &stretch->slices[index] : NULL);
    if (counter->scale != 0) {
        amount.number *= counter->scale;
        amount.low *= counter->scale;
        amount.high *= counter->scale;
    }
    return amount;
}

/* ---- One row ---- */

struct row_state {
    struct evaluator *evaluator;
    const struct stretch *stretch;
    const struct row *row;
    struct hwtally_value *value;
    struct condition condition;
    size_t numbers_used;
    uint64_t exact; /* the direct fold of the raw counts */
};

static double length_of(struct row_state *state, enum span_length length)
{
    const struct evaluator *evaluator = state->evaluator;
    const struct pass_outcome *pass = state->stretch->passes, *last = pass + evaluator->request->pass_count - 1;

    if (state->row->item->pass != ANY_PASS)
        pass += state->row->item->pass;
    else
        while (pass < last && pass->condition.status)
            pass++;
    condition_worsen(&state->condition, pass->condition);
    if (length == LENGTH_FRAME && evaluator->frame_seconds <= 0)
        condition_worsen(&state->condition,
                         (struct condition){HWTALLY_STATUS_NOT_COUNTED,
                                            "nothing marks frames here; a program can give their length with "
                                            "hwtally_query_set_windows"});
    if (length == LENGTH_FRAME)
        return evaluator->frame_seconds;
    if (length == LENGTH_REGION && evaluator->region_seconds > 0)
        return evaluator->region_seconds;
    return (double)(pass->ended_ns - pass->began_ns) / 1e9;
}

static void store_number(struct row_state *state, double number, double low, double high)
{
    struct evaluator *evaluator = state->evaluator;

    evaluator->numbers[state->numbers_used] = number;
    evaluator->lows[state->numbers_used] = low;
    evaluator->highs[state->numbers_used++] = high;
}

static uint64_t fold_exactly(enum fold fold, uint64_t so_far, uint64_t count)
{
    return fold == FOLD_MIN   ? (count < so_far ? count : so_far)
           : fold == FOLD_MAX ? (count > so_far ? count : so_far)
                              : so_far + count;
}

static struct vector gather_input(struct row_state *state, const struct binding *binding)
{
    const struct metric *counter = binding->input->counter;
    struct hwtally_value *value = state->value;
    struct vector vector = {state->evaluator->numbers + state->numbers_used, 1};
    size_t first = binding->first;
    uint64_t running_ns = 0;

    if (counter->length) {
        double seconds = length_of(state, counter->length);
        store_number(state, seconds, seconds, seconds);
        return vector;
    }
    if (binding->input->has_instance)
        first += binding->input->instance;
    else if (state->row->cpu_index != ALL_CPUS)
        first += (size_t)state->row->cpu_index;
    else
        vector.count = binding->instances;
    condition_worsen(&state->condition, state->stretch->passes[binding->pass].condition);
    for (size_t i = 0; i < vector.count && !state->stretch->passes[binding->pass].condition.status; i++) {
        struct scaled amount = amount_of(counter, state->stretch, first + i);
        condition_worsen(&state->condition, amount.condition);
        store_number(state, amount.number, amount.low, amount.high);
        state->exact =
            i ? fold_exactly(state->row->item->compiled.direct_fold, state->exact, amount.count) : amount.count;
        value->coverage = amount.coverage < value->coverage ? amount.coverage : value->coverage;
        running_ns += amount.running_ns;
    }
    if (running_ns && (!value->counted_ns || running_ns < value->counted_ns))
        value->counted_ns = running_ns;
    return vector;
}

/* Moves each input to the ends of its own interval in turn, and adds up how far the result moves each way. That takes
 * the errors of the inputs to be as unluckily related as they can be, so the interval errs on the wide side. */
static void find_interval(struct row_state *state)
{
    struct evaluator *evaluator = state->evaluator;
    const struct compiled *compiled = &state->row->item->compiled;
    struct hwtally_value *value = state->value;
    const double *const ends[] = {evaluator->lows, evaluator->highs};

    value->low = value->high = value->number;
    for (size_t i = 0; i < compiled->input_count; i++) {
        const double *numbers = evaluator->inputs[i].at;
        double down = 0, up = 0;
        for (size_t end = 0; end < COUNT_OF(ends); end++) {
            evaluator->inputs[i].at = ends[end] + (numbers - evaluator->numbers);
            double shift =
                program_evaluate(&compiled->program, evaluator->inputs, &evaluator->workspace) - value->number;
            if (!isfinite(shift)) {
                value->low = value->high = NAN;
                return;
            }
            down = shift < down ? shift : down;
            up = shift > up ? shift : up;
        }
        evaluator->inputs[i].at = numbers;
        value->low += down;
        value->high += up;
    }
}

static void compute(struct row_state *state)
{
    struct evaluator *evaluator = state->evaluator;
    const struct item *item = state->row->item;
    struct hwtally_value *value = state->value;

    for (size_t i = 0; i < item->compiled.input_count; i++)
        evaluator->inputs[i] = gather_input(state, &item->bindings[i]);
    if (!status_has_number(state->condition.status))
        return;
    value->number = program_evaluate(&item->compiled.program, evaluator->inputs, &evaluator->workspace);
    if (!isfinite(value->number)) {
        state->condition =
            (struct condition){HWTALLY_STATUS_UNDEFINED,
                               "its formula divides by zero, or has no result; guard it with if(b > 0, a / b, 0)"};
    } else if (value->coverage < 1) {
        find_interval(state);
    } else if (item->compiled.is_whole &&
               (item->compiled.is_direct || (value->number >= 0 && value->number < 0x1p53))) {
        value->type = HWTALLY_TYPE_UINT64;
        value->count = item->compiled.is_direct ? state->exact : (uint64_t)value->number;
    }
}

__attribute__((noinline)) static void evaluate_row(struct evaluator *evaluator, const struct stretch *stretch,
                                                   const struct row *row, struct hwtally_value *value)
{
    struct row_state state = {evaluator, stretch, row, value, row->item->condition, 0, 0};

    if (status_has_number(state.condition.status))
        compute(&state);
    value->status = state.condition.status;
    value->reason = state.condition.reason;
    if (!status_has_number(value->status))
        value_clear_number(value);
}

/* Nearly every value that a thread reads about itself is one whole counter that ran throughout. */
static bool evaluate_plain_row(const struct stretch *stretch, const struct row *row, struct hwtally_value *value)
{
    const struct metric *counter = row->plain_counter;

    if (!counter)
        return false;
    const struct binding *binding = row->item->bindings;
    const struct reading *start = &stretch->start[binding->first], *stop = &stretch->stop[binding->first];
    if (stretch->passes[binding->pass].condition.status || !status_has_number(stop->condition.status) ||
        start->condition.status != stop->condition.status || start->missed_ns != stop->missed_ns ||
        start->losses != stop->losses || start->count > stop->count || start->running_ns > stop->running_ns)
        return false;
    uint64_t count = stop->count - start->count;
    value->status = stop->condition.status;
    value->reason = stop->condition.reason;
    value->counted_ns = stop->running_ns - start->running_ns;
    value->number = counter->scale != 0 ? (double)count * counter->scale : (double)count;
    if (row->item->compiled.is_whole) {
        value->type = HWTALLY_TYPE_UINT64;
        value->count = count;
    }
    return true;
}

void evaluate_rows(struct evaluator *evaluator, const struct stretch *stretch, struct hwtally_value *values)
{
    const struct request *request = evaluator->request;

    for (size_t i = 0; i < request->rows.count; i++) {
        const struct row *row = &request->rows.at[i];
        values[i] = row->blank;
        if (!evaluate_plain_row(stretch, row, &values[i]))
            evaluate_row(evaluator, stretch, row, &values[i]);
    }
}

bool evaluate_reference(const struct request *request, const struct stretch *stretch, char *warning, size_t size)
{
    const double tolerated_share = 0.02, tolerated_count = 16;
    double least = INFINITY, most = 0;

    for (size_t pass = 0; pass < request->pass_count; pass++) {
        const struct binding *binding = &request->passes[pass].reference;
        struct condition condition = stretch->passes[pass].condition;
        double total = 0;
        for (size_t i = 0; !stretch->passes[pass].condition.status && i < binding->instances; i++) {
            struct scaled amount = amount_of(request->reference, stretch, binding->first + i);
            condition_worsen(&condition, amount.condition);
            total += amount.number;
        }
        if (!status_has_number(condition.status))
            continue;
        least = total < least ? total : least;
        most = total > most ? total : most;
    }
    if (!(most - least > tolerated_share * most + tolerated_count))
        return false;
    snprintf(warning, size,
             "the passes did different work: %s ranged from %.0f to %.0f; each count is true of its own pass, so "
             "compare those of different passes with care",
             request->reference->name, least, most);
    return true;
}
