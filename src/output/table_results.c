/* table_results.c: measured values as a table. What has no number is left out of it, and explained below. */
#include <math.h>

#include "base/text.h"
#include "output/table.h"

enum column {
    LABEL,
    NUMBER,
    UNIT,
    ASIDE,
    ASIDE_UNIT,
    COLUMNS
};
enum {
    CELL_SIZE = 1200,
    WIDEST_LABEL = 48
};

struct line {
    char cells[COLUMNS][CELL_SIZE];
};

static bool is_part_of_a_total(const struct results *results, size_t index)
{
    return index > 0 && results->values[index].scope &&
           text_equal(results->values[index - 1].metric, results->values[index].metric);
}

/* A part with no number has a line only beside parts that have one. */
static bool is_shown(const struct results *results, size_t index)
{
    const struct hwtally_value *value = &results->values[index], *other = value;

    if (value->statistic || status_has_number(value->status) || !is_part_of_a_total(results, index))
        return !value->statistic && status_has_number(value->status);
    while (other > results->values && text_equal(other[-1].metric, value->metric))
        other--;
    while (other < results->values + results->value_count && text_equal(other->metric, value->metric) &&
           !status_has_number(other->status))
        other++;
    return other < results->values + results->value_count && text_equal(other->metric, value->metric);
}

static void fill_label(const struct results *results, size_t index, char *label)
{
    const struct hwtally_value *value = &results->values[index];
    const struct hwtally_scope_entry *entry;
    char number[NUMBER_TEXT_SIZE];

    if (!is_part_of_a_total(results, index)) {
        text_append(label, CELL_SIZE, "%s", value->metric);
        return;
    }
    /* Under a total that has a line, the scope alone will do. */
    size_t total = index;
    while (is_part_of_a_total(results, total) || results->values[total].statistic)
        total--;
    text_append(label, CELL_SIZE, "%s", status_has_number(results->values[total].status) ? " " : value->metric);
    for (size_t i = 0; (entry = hwtally_scope_at(value->scope, i)); i++)
        text_append(label, CELL_SIZE, " %s %s", entry->key,
                    entry->text ? entry->text : number_text(entry->number, number));
}

/* Beside a mean stands its spread, and beside a count its rate. */
static void fill_aside(const struct results *results, size_t index, struct line *line)
{
    const struct hwtally_value *value = &results->values[index];
    const struct hwtally_value *stddev = results_statistic(results, index, "stddev");

    if (stddev) {
        struct quantity least = quantity_of_value(results_statistic(results, index, "min"));
        struct quantity most = quantity_of_value(results_statistic(results, index, "max"));
        bool is_one_unit = text_equal(least.unit, most.unit);
        bool is_as_mean = is_one_unit && text_equal(most.unit, quantity_of_value(value).unit);
        if (value->number != 0)
            text_append(line->cells[ASIDE], CELL_SIZE, "+- %.1f%%", 100 * stddev->number / fabs(value->number));
        text_append(line->cells[ASIDE_UNIT], CELL_SIZE, " %s%s%s to %s%s%s", least.number, is_one_unit ? "" : " ",
                    is_one_unit ? "" : least.unit, most.number, is_as_mean ? "" : " ", is_as_mean ? "" : most.unit);
    } else if (text_equal(value->unit, "events") && results->seconds > 0 && value->number != 0 &&
               results->passes == 1) {
        struct quantity rate = quantity_of(value->number / results->seconds, "events / second");
        text_append(line->cells[ASIDE], CELL_SIZE, "%s", rate.number);
        text_append(line->cells[ASIDE_UNIT], CELL_SIZE, "%s", rate.unit);
    }
}

static void fill_line(const struct results *results, size_t index, struct line *line)
{
    const struct hwtally_value *value = &results->values[index];

    for (size_t i = 0; i < COLUMNS; i++)
        line->cells[i][0] = '\0';
    fill_label(results, index, line->cells[LABEL]);
    if (!status_has_number(value->status)) {
        text_append(line->cells[NUMBER], CELL_SIZE, "-");
        return;
    }
    struct quantity quantity = quantity_of_value(value);
    text_append(line->cells[NUMBER], CELL_SIZE, "%s", quantity.number);
    if (!text_equal(quantity.unit, value->unit) || !strstr(value->metric, value->unit)) /* not "cycles 9 cycles" */
        text_append(line->cells[UNIT], CELL_SIZE, "%s", quantity.unit);
    fill_aside(results, index, line);
}

static void write_remark(const struct output *output, const struct hwtally_value *value, size_t note)
{
    terminal_set_style(output, STYLE_WARNING);
    fprintf(output->file, "  %s [%zu]", hwtally_status_name(value->status), note);
    terminal_set_style(output, STYLE_PLAIN);
    if (!status_has_number(value->status) || value->coverage >= 1)
        return;
    if (isfinite(value->low) && value->number != 0)
        fprintf(output->file, " +- %.1f%%,", 100 * (value->high - value->low) / 2 / fabs(value->number));
    fprintf(output->file, " counted %.0f%% of the time", value->coverage > 0.99 ? 99 : 100 * value->coverage);
}

static void write_line(const struct output *output, const struct line *line, const size_t *widths, bool has_remark)
{
    size_t last = ASIDE_UNIT;

    while (!has_remark && !line->cells[last][0])
        last--;
    for (size_t i = 0; i <= last; i++) {
        if (!widths[i])
            continue;
        fputs(i == UNIT || i == ASIDE_UNIT ? " " : i == ASIDE ? "   " : "  ", output->file);
        if (i >= ASIDE)
            terminal_set_style(output, STYLE_FAINT);
        if (i == NUMBER || i == ASIDE)
            fprintf(output->file, "%*s", (int)widths[i], line->cells[i]);
        else
            terminal_put_padded(output->file, line->cells[i], i == last && !has_remark ? 0 : widths[i]);
        if (i >= ASIDE)
            terminal_set_style(output, STYLE_PLAIN);
    }
}

static void write_title(const struct output *output, const struct results *results)
{
    FILE *file = output->file;

    fputc('\n', file);
    terminal_set_style(output, STYLE_BOLD);
    if (results->subject)
        fprintf(file, "%s%s", results->subject, results->command ? ", during " : "");
    for (char *const *word = results->command; word && *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t\n") ? "'" : "";
        fprintf(file, "%s%s", word == results->command ? "" : " ", quote);
        terminal_put(file, *word);
        fputs(quote, file);
    }
    terminal_set_style(output, STYLE_PLAIN);
    if (results->runs > 1)
        fprintf(file, "  (mean of %u runs, standard deviation and range)", results->runs);
    if (results->passes > 1)
        fprintf(file, "  (%u passes)", results->passes);
    if (results->exit_status > 0)
        fprintf(file, "  (exit status %d)", results->exit_status);
    fputs("\n\n", file);
}

static void write_notes(const struct output *output, const struct results *results, const struct notes *remarks,
                        const struct notes *missing)
{
    for (size_t i = 0; i < remarks->all.count; i++)
        note_write_numbered(output, i + 1, &remarks->all.at[i]);
    for (size_t i = 0; i < missing->all.count; i++) {
        const struct note *note = &missing->all.at[i];
        note_write_with_names(output, note->status == HWTALLY_STATUS_UNDEFINED ? "undefined" : "not measured", note);
    }
    for (size_t i = 0; i < results->warnings.count; i++) {
        terminal_set_style(output, STYLE_WARNING);
        size_t column = (size_t)fprintf(output->file, "  warning: ");
        terminal_set_style(output, STYLE_PLAIN);
        struct paragraph paragraph = paragraph_start(output, 4, column);
        paragraph_end_with_reason(&paragraph, results->warnings.at[i]);
    }
    if (remarks->all.count || missing->all.count || results->warnings.count)
        fputc('\n', output->file);
}

void table_write_results(const struct output *output, const struct results *results)
{
    struct notes remarks = {0}, missing = {0};
    size_t widths[COLUMNS] = {0};
    struct line line;

    for (size_t i = 0; i < results->value_count; i++) {
        if (!is_shown(results, i))
            continue;
        fill_line(results, i, &line);
        for (size_t k = 0; k < COLUMNS; k++) {
            size_t width = terminal_width(line.cells[k]);
            width = k == LABEL && width > WIDEST_LABEL ? WIDEST_LABEL : width;
            widths[k] = width > widths[k] ? width : widths[k];
        }
    }
    write_title(output, results);
    for (size_t i = 0; i < results->value_count; i++) {
        const struct hwtally_value *value = &results->values[i];
        bool has_line = is_shown(results, i);
        if (!value->statistic && !has_line)
            notes_add(&missing, value->status, value->reason, value->metric);
        if (!has_line)
            continue;
        fill_line(results, i, &line);
        write_line(output, &line, widths, value->status != HWTALLY_STATUS_OK);
        if (value->status)
            write_remark(output, value, notes_add(&remarks, value->status, value->reason, value->metric));
        fputc('\n', output->file);
    }
    if (widths[LABEL])
        fputc('\n', output->file);
    write_notes(output, results, &remarks, &missing);
    arena_free(&remarks.arena);
    arena_free(&missing.arena);
}
