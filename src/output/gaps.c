#include "output/gaps.h"

#include "model/limits.h"
#include "output/terminal.h"

enum {
    MOST_NAMES = 24
};

void gap_note(struct series_memory *series, struct gap *gap, const struct hwtally_sample *sample,
              const struct hwtally_value *value)
{
    bool is_before_any_change = !sample->number && value->status == HWTALLY_STATUS_NOT_COUNTED;

    if (is_before_any_change || gap->noted >> value->status & 1)
        return;
    gap->noted |= 1u << value->status;
    if (!gap->name) {
        char name[2 * LIMIT_NAME_BYTES] = "";
        column_name_append(value, name, sizeof name);
        gap->name = arena_string(&series->notes.arena, name);
    }
    notes_add(&series->notes, value->status, value->reason, gap->name);
}

void gaps_write(FILE *file, const struct series_memory *series)
{
    for (size_t i = 0; i < series->notes.all.count; i++) {
        const struct note *note = &series->notes.all.at[i];
        fputs("hwtally: warning: ", file);
        if (note->status)
            fprintf(file, "%s cells in ",
                    status_has_number(note->status) ? hwtally_status_name(note->status) : "empty");
        for (size_t k = 0; k < note->names.count && k < MOST_NAMES; k++) {
            fputs(k ? ", " : "", file);
            terminal_put(file, note->names.at[k]);
        }
        if (note->names.count > MOST_NAMES)
            fprintf(file, " and %zu more", note->names.count - MOST_NAMES);
        fputs(note->status ? ": " : "", file);
        terminal_put(file, note->reason);
        fputc('\n', file);
    }
}
