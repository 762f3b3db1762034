/* table_samples.c: samples as they come. The layout is fixed by the first that has a number: a row for each sample if
 * that fits, and otherwise a block of names and values. */
#include <stdlib.h>

#include "base/text.h"
#include "model/limits.h"
#include "output/table.h"

enum {
    TIME_WIDTH = 10,
    SCALED_WIDTH = sizeof "1,023 MiB" - 1,
    COUNT_WIDTH = sizeof "9,999,999,999" - 1,
    MARK_WIDTH = sizeof "[1]" - 1,
    ROWS_UNDER_A_HEADING = 24, /* on a terminal */
    CELL_SIZE = 96
};

struct live_column {
    size_t index; /* among a sample's values */
    const char *name;
    size_t note; /* on its heading, and so not on its cells */
    size_t width;
};

struct live_table {
    LIST_OF(struct live_column) columns;
    size_t name_width, pairs_in_a_line; /* of blocks; 0 for rows */
    size_t rows;
};

/* ---- The layout ---- */

static bool is_of_gpu(const struct hwtally_sample *sample, size_t index, const char *metric)
{
    return index < sample->value_count && text_equal(sample->values[index].metric, metric) &&
           scope_find(sample->values[index].scope, "gpu");
}

/* The summary says why a metric cannot be measured. */
static bool has_column(const struct hwtally_sample *sample, size_t index)
{
    const struct hwtally_value *value = &sample->values[index];
    bool is_total_of_one = !is_of_gpu(sample, index, value->metric) && is_of_gpu(sample, index + 1, value->metric) &&
                           !is_of_gpu(sample, index + 2, value->metric);

    return value->status != HWTALLY_STATUS_UNSUPPORTED && value->status != HWTALLY_STATUS_DENIED && !is_total_of_one;
}

static bool add_column(struct live_table *table, struct notes *notes, const struct hwtally_sample *sample, size_t index)
{
    const struct hwtally_value *value = &sample->values[index];
    struct live_column column = {index, .note = status_has_number(value->status) ? notes_explain(notes, value) : 0};
    char name[2 * LIMIT_NAME_BYTES] = "";

    column_name_append(value, name, sizeof name);
    if (unit_needs_words(value))
        text_append(name, sizeof name, " (%s)", value->unit);
    if (column.note)
        text_append(name, sizeof name, " [%zu]", column.note);
    column.width = *quantity_of(0, value->unit).unit || !*value->unit ? SCALED_WIDTH : COUNT_WIDTH;
    size_t width = terminal_width(name);
    column.width = width >= column.width ? width + 1 : column.width;
    table->name_width = width > table->name_width ? width : table->name_width;
    return (column.name = arena_string(&notes->arena, name)) && LIST_PUSH(&notes->arena, &table->columns, column);
}

static struct live_table *lay_out(const struct output *output, const struct hwtally_sample *sample)
{
    struct notes *notes = &output->series->notes;
    struct live_table *table = ARENA_NEW(&notes->arena, struct live_table, 1);
    size_t room = terminal_room(output) - TIME_WIDTH, needed = 0;

    for (size_t i = 0; table && i < sample->value_count; i++)
        if (has_column(sample, i) && !add_column(table, notes, sample, i))
            return NULL;
    for (size_t i = 0; table && i < table->columns.count; i++)
        needed += 1 + table->columns.at[i].width + MARK_WIDTH;
    if (table && needed > room) {
        size_t pairs = room / (2 + table->name_width + 1 + COUNT_WIDTH + MARK_WIDTH);
        table->pairs_in_a_line = pairs ? pairs : 1;
    }
    return table;
}

/* ---- Writing ---- */

/* `*spaces` are held back, so that no line ends with any. A cell that is too wide takes from those after it. */
static void put_right(FILE *file, long *spaces, const char *text, size_t width)
{
    *spaces += (long)width - (long)terminal_width(text);
    long used = *spaces > 1 ? *spaces : 1;
    fprintf(file, "%*s", (int)used, "");
    terminal_put(file, text);
    *spaces -= used;
}

static void put_cell(const struct output *output, long *spaces, const struct live_column *column,
                     const struct hwtally_sample *sample, size_t width)
{
    const struct hwtally_value *value = &sample->values[column->index];
    bool is_before_any_change = !sample->number && value->status == HWTALLY_STATUS_NOT_COUNTED;
    size_t note = is_before_any_change ? 0 : notes_explain(&output->series->notes, value);
    char text[CELL_SIZE] = "-";

    if (status_has_number(value->status)) {
        struct quantity quantity = quantity_of_value(value);
        snprintf(text, sizeof text, "%s%s%s", quantity.number, *quantity.unit ? " " : "", quantity.unit);
    }
    put_right(output->file, spaces, text, 1 + width);
    *spaces += MARK_WIDTH;
    if (!note || note == column->note)
        return;
    terminal_set_style(output, STYLE_WARNING);
    *spaces -= fprintf(output->file, "[%zu]", note);
    terminal_set_style(output, STYLE_PLAIN);
}

static void write_headings(const struct output *output, const struct live_table *table)
{
    long spaces = 0;

    terminal_set_style(output, STYLE_BOLD);
    put_right(output->file, &spaces, "time", TIME_WIDTH);
    for (size_t i = 0; i < table->columns.count; i++) {
        put_right(output->file, &spaces, table->columns.at[i].name, 1 + table->columns.at[i].width);
        spaces += MARK_WIDTH;
    }
    terminal_set_style(output, STYLE_PLAIN);
    fputc('\n', output->file);
}

static void write_sample(const struct output *output, struct live_table *table, const struct hwtally_sample *sample)
{
    size_t pairs = table->pairs_in_a_line;
    char time[CELL_SIZE];
    long spaces = 0;

    if (!pairs && (!table->rows || (output->width && table->rows % ROWS_UNDER_A_HEADING == 0)))
        write_headings(output, table);
    if (pairs && table->rows)
        fputc('\n', output->file);
    table->rows++;
    snprintf(time, sizeof time, "%.3f s", sample->time);
    put_right(output->file, &spaces, time, TIME_WIDTH);
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct live_column *column = &table->columns.at[i];
        if (pairs && i && i % pairs == 0) {
            fputc('\n', output->file);
            spaces = TIME_WIDTH;
        }
        if (pairs)
            put_right(output->file, &spaces, column->name, 2 + terminal_width(column->name));
        put_cell(output, &spaces, column, sample,
                 pairs ? table->name_width - terminal_width(column->name) + COUNT_WIDTH : column->width);
    }
    fputc('\n', output->file);
}

static bool has_number(const struct hwtally_sample *sample)
{
    for (size_t i = 0; i < sample->value_count; i++)
        if (status_has_number(sample->values[i].status))
            return true;
    return false;
}

/* It is written at once, so that the command's own output cannot land in the middle of a line. */
void table_write_sample(const struct output *output, const struct results *results, const struct hwtally_sample *sample)
{
    struct series_memory *series = output->series;
    struct output in_memory = *output;
    char *text = NULL;
    size_t size = 0;

    (void)results;
    if (!output->shows_samples || (!sample->number && !has_number(sample)) ||
        (!series->columns && !(series->columns = lay_out(output, sample))))
        return;
    in_memory.file = open_memstream(&text, &size);
    write_sample(in_memory.file ? &in_memory : output, series->columns, sample);
    if (in_memory.file && fclose(in_memory.file) == 0)
        fwrite(text, 1, size, output->file);
    free(text);
}
