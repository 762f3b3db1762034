#include "measure/repeat.h"

#include <math.h>

struct repeated_value {
    struct hwtally_value mean, least, most;
    double squares; /* of the distances from the mean, by Welford's method */
    double counted_ns;
};

static void add_to_mean(double *mean, double number, unsigned runs)
{
    *mean += (number - *mean) / runs;
}

static void add_run(struct repeated_value *row, const struct hwtally_value *value, unsigned runs)
{
    struct hwtally_value *mean = &row->mean;
    double distance = value->number - mean->number;

    if (value->status > mean->status) {
        mean->status = value->status;
        mean->reason = value->reason;
    }
    add_to_mean(&mean->number, value->number, runs);
    add_to_mean(&mean->coverage, value->coverage, runs);
    add_to_mean(&mean->low, value->low, runs);
    add_to_mean(&mean->high, value->high, runs);
    add_to_mean(&row->counted_ns, (double)value->counted_ns, runs);
    row->squares += distance * (value->number - mean->number);
    if (value->type != HWTALLY_TYPE_UINT64 || value->count != mean->count) /* a count that never varies stays exact */
        mean->type = HWTALLY_TYPE_DOUBLE;
    if (value->number < row->least.number)
        row->least = *value;
    if (value->number > row->most.number)
        row->most = *value;
}

/* A value's scope and reason last only until the query's next read. */
static bool keep_reason(struct arena *arena, struct hwtally_value *value)
{
    return !value->reason || (value->reason = arena_string(arena, value->reason));
}

static bool keep_scope(struct arena *arena, struct hwtally_value *value)
{
    if (!value->scope)
        return true;
    size_t count = value->scope->count;
    struct hwtally_scope_entry *entries = arena_copy(arena, value->scope->entries, count, sizeof *entries);
    for (size_t i = 0; entries && i < count; i++)
        if (entries[i].text && !(entries[i].text = arena_string(arena, entries[i].text)))
            return false;
    return entries &&
           (value->scope = arena_copy(arena, &(struct hwtally_scope){entries, count}, 1, sizeof *value->scope));
}

bool repeats_add(struct repeats *repeats, const struct hwtally_value *values, size_t count)
{
    if (!repeats->rows && !(repeats->rows = ARENA_NEW(repeats->arena, struct repeated_value, count)))
        return false;
    repeats->row_count = count;
    repeats->runs++;
    for (size_t i = 0; i < count; i++) {
        struct repeated_value *row = &repeats->rows[i];
        bool is_first = repeats->runs == 1, has_new_reason = is_first || values[i].status > row->mean.status;
        if (is_first)
            *row = (struct repeated_value){values[i], values[i], values[i], 0, (double)values[i].counted_ns};
        else
            add_run(row, &values[i], repeats->runs);
        if ((is_first && !keep_scope(repeats->arena, &row->mean)) ||
            (has_new_reason && !keep_reason(repeats->arena, &row->mean)))
            return false;
    }
    return true;
}

static struct hwtally_value as_statistic(struct hwtally_value value, const char *name, const struct hwtally_value *mean)
{
    value.statistic = name;
    value.scope = mean->scope;
    value.status = mean->status;
    value.reason = mean->reason;
    return value;
}

bool repeats_finish(const struct repeats *repeats, struct results *results)
{
    struct hwtally_value *values =
        ARENA_NEW(repeats->arena, struct hwtally_value, repeats->row_count * (repeats->runs > 1 ? 4 : 1));
    size_t count = 0;

    for (size_t i = 0; values && i < repeats->row_count; i++) {
        const struct repeated_value *row = &repeats->rows[i];
        struct hwtally_value *mean = &values[count++];
        *mean = row->mean;
        mean->counted_ns = (uint64_t)row->counted_ns;
        if (!status_has_number(mean->status))
            value_clear_number(mean);
        if (!status_has_number(mean->status) || repeats->runs == 1)
            continue;
        struct hwtally_value stddev = *mean;
        value_clear_number(&stddev);
        stddev.number = sqrt(row->squares / (repeats->runs - 1));
        stddev.coverage = mean->coverage;
        values[count++] = as_statistic(row->least, "min", mean);
        values[count++] = as_statistic(row->most, "max", mean);
        values[count++] = as_statistic(stddev, "stddev", mean);
    }
    results->values = values;
    results->value_count = count;
    results->runs = repeats->runs;
    return values != NULL;
}
