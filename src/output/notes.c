#include "output/notes.h"

#include <string.h>

#include "output/terminal.h"

size_t notes_add(struct notes *notes, enum hwtally_status status, const char *reason, const char *name)
{
    size_t index = notes->all.count;

    if (!map_get_index(&notes->positions, reason, &index) &&
        (!(reason = arena_string(&notes->arena, reason)) ||
         !LIST_PUSH(&notes->arena, &notes->all, ((struct note){status, reason, {0}})) ||
         !map_put_index(&notes->positions, &notes->arena, reason, index)))
        return 0;
    if (index >= notes->all.count)
        return 0;
    struct string_list *names = &notes->all.at[index].names;
    bool is_repeat = names->count && names->at[names->count - 1] == name;
    return !name || is_repeat || LIST_PUSH(&notes->arena, names, name) ? index + 1 : 0;
}

size_t notes_explain(struct notes *notes, const struct hwtally_value *value)
{
    return value->status ? notes_add(notes, value->status, value->reason, NULL) : 0;
}

void note_write_with_names(const struct output *output, const char *heading, const struct note *note)
{
    enum {
        MOST_NAMES = 24
    };
    char rest[48];

    terminal_set_style(output, STYLE_WARNING);
    fprintf(output->file, "  %s: ", heading);
    terminal_set_style(output, STYLE_PLAIN);
    struct paragraph paragraph = paragraph_start(output, 4, strlen(heading) + 4);
    for (size_t i = 0; i < note->names.count && i < MOST_NAMES; i++)
        paragraph_add(&paragraph, note->names.at[i], strlen(note->names.at[i]), i + 1 < note->names.count ? "," : "");
    if (note->names.count > MOST_NAMES)
        paragraph_add(&paragraph, rest,
                      (size_t)snprintf(rest, sizeof rest, "and %zu more", note->names.count - MOST_NAMES), "");
    fputs("\n    ", output->file);
    paragraph = paragraph_start(output, 4, 4);
    paragraph_end_with_reason(&paragraph, note->reason);
}

void note_write_numbered(const struct output *output, size_t number, const struct note *note)
{
    size_t indent = (size_t)fprintf(output->file, "  [%zu] ", number);
    size_t column = indent + (size_t)fprintf(output->file, "%s: ", hwtally_status_name(note->status));
    struct paragraph paragraph = paragraph_start(output, indent, column);

    paragraph_end_with_reason(&paragraph, note->reason);
}

void note_write_remark(const struct output *output, const char *heading, const char *reason)
{
    terminal_set_style(output, STYLE_WARNING);
    size_t column = (size_t)fprintf(output->file, "  %s: ", heading);
    terminal_set_style(output, STYLE_PLAIN);
    struct paragraph paragraph = paragraph_start(output, 4, column);
    paragraph_end_with_reason(&paragraph, reason);
}
