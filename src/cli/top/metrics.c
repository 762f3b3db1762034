#include "cli/top/metrics.h"

#include <math.h>

#include "measure/query.h"

bool metric_lines_prepare(struct metric_lines *lines, const struct hwtally_query *query, struct arena *arena)
{
    lines->count = query->request.rows.count;
    lines->at = ARENA_NEW(arena, struct metric_line, lines->count);
    for (size_t i = 0; lines->at && i < lines->count; i++) {
        const struct row *row = &query->request.rows.at[i];
        const struct hwtally_scope_entry *gpu = scope_find(row->blank.scope, "gpu");
        struct metric_line *line = &lines->at[i];
        line->label = gpu ? arena_format(arena, "%s, GPU %d", row->blank.metric, (int)gpu->number) : row->blank.metric;
        line->unit = row->blank.unit;
        line->is_counter = row->item->compiled.kind == HWTALLY_KIND_COUNTER;
        if (!line->label)
            return false;
    }
    return lines->at != NULL;
}

void metric_lines_take_sample(void *data, const struct hwtally_sample *sample)
{
    struct metric_lines *lines = data;
    double seconds = sample->time - lines->time;

    arena_free(&lines->sample_arena);
    lines->time = sample->time;
    for (size_t i = 0; i < lines->count && i < sample->value_count; i++) {
        struct metric_line *line = &lines->at[i];
        line->figure = figure_copy(&sample->values[i], &lines->sample_arena);
        if (figure_has_number(line->figure)) {
            line->quantity = quantity_of_value(&sample->values[i]);
            line->quantity.unit = unit_needs_words(&sample->values[i]) ? line->unit : line->quantity.unit;
        }
        line->rate = line->is_counter && seconds > 0 ? line->figure.number / seconds : NAN;
        trail_add(&line->history, line->is_counter ? figure_of(line->rate, line->figure.condition) : line->figure,
                  sample->missed);
    }
}
