/* notes.h: each cause of a status is explained once, however many values have it. */
#ifndef OUTPUT_NOTES_H
#define OUTPUT_NOTES_H

#include "base/map.h"

struct output;

struct note {
    enum hwtally_status status;
    const char *reason;
    struct string_list names; /* of the metrics that it is about, each once */
};

/* Zeroed, it has none. Free its arena. */
struct notes {
    struct arena arena;
    LIST_OF(struct note) all;
    struct map positions;
};

/* Gives the note's number, from 1; or 0 when memory runs out. The reason is copied; `name` is not, and may be NULL. */
size_t notes_add(struct notes *notes, enum hwtally_status status, const char *reason, const char *name);
/* The number of the note on a value's status; 0 if it is ok. */
size_t notes_explain(struct notes *notes, const struct hwtally_value *value);

/* "HEADING: a, b, c", and under it the reason. */
void note_write_with_names(const struct output *output, const char *heading, const struct note *note);
void note_write_numbered(const struct output *output, size_t number, const struct note *note);
/* "HEADING: reason", as a warning is. */
void note_write_remark(const struct output *output, const char *heading, const char *reason);

#endif
