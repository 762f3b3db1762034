#include "measure/series/history.h"

#include <stdlib.h>
#include <string.h>

struct cell {
    union {
        uint64_t count;
        double number;
    };
    double coverage;
    const char *reason;
    uint8_t status, type;
};

struct record {
    uint64_t number, missed;
    double time;
    struct cell cells[];
};

static size_t record_size(const struct history *history)
{
    return sizeof(struct record) + history->width * sizeof(struct cell);
}

static struct record *record_at(const struct history *history, size_t index)
{
    return (struct record *)(history->records + (history->oldest + index) % history->capacity * record_size(history));
}

static void grow(struct history *history)
{
    size_t capacity = history->capacity ? 2 * history->capacity : 64;

    capacity = capacity < history->limit ? capacity : (size_t)history->limit;
    char *wider = reallocarray(history->records, capacity, record_size(history));
    if (!wider)
        return;
    history->records = wider;
    history->capacity = capacity;
}

void history_add(struct history *history, const struct hwtally_sample *sample)
{
    if (history->count == history->capacity && history->capacity < history->limit && !history->oldest)
        grow(history);
    if (!history->capacity)
        return;
    struct record *record = record_at(history, history->count);
    if (history->count < history->capacity)
        history->count++;
    else
        history->oldest = (history->oldest + 1) % history->capacity;
    *record = (struct record){sample->number, sample->missed, sample->time};
    for (size_t i = 0; i < history->width; i++) {
        const struct hwtally_value *value = &sample->values[i];
        record->cells[i] = (struct cell){
            {.number = value->number}, value->coverage, value->reason, (uint8_t)value->status, (uint8_t)value->type};
        if (value->type == HWTALLY_TYPE_UINT64)
            record->cells[i].count = value->count;
    }
}

bool history_copy(struct history *copy, const struct history *history)
{
    *copy = (struct history){.width = history->width, .count = history->count, .capacity = history->count};
    copy->records = calloc(history->count + 1, record_size(history));
    for (size_t i = 0; copy->records && i < history->count; i++)
        memcpy(record_at(copy, i), record_at(history, i), record_size(history));
    return copy->records != NULL;
}

struct hwtally_sample history_at(const struct history *history, size_t index, struct hwtally_value *values)
{
    const struct record *record = record_at(history, index);

    for (size_t i = 0; i < history->width; i++) {
        const struct cell *cell = &record->cells[i];
        struct hwtally_value *value = &values[i];
        value->status = cell->status;
        value->reason = cell->reason;
        value->type = cell->type;
        value->count = cell->type == HWTALLY_TYPE_UINT64 ? cell->count : 0;
        value->number = cell->type == HWTALLY_TYPE_UINT64 ? (double)cell->count : cell->number;
        value->coverage = cell->coverage;
    }
    return (struct hwtally_sample){record->number, record->time, record->missed, values, history->width};
}

void history_free(struct history *history)
{
    free(history->records);
    *history = (struct history){.width = history->width, .limit = history->limit};
}
