/* table.h: the documents of the format `table`, and the notes that explain each cause once. */
#ifndef OUTPUT_TABLE_H
#define OUTPUT_TABLE_H

#include "base/map.h"
#include "output/terminal.h"

void table_write_results(const struct output *output, const struct results *results);
void table_write_listing(const struct output *output, const struct listing *listing);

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

/* Gives the note's number, from 1; or 0 when memory runs out. */
size_t notes_add(struct notes *notes, enum hwtally_status status, const char *reason, const char *name);
/* "HEADING: a, b, c", and under it the reason. */
void note_write_with_names(const struct output *output, const char *heading, const struct note *note);
void note_write_numbered(const struct output *output, size_t number, const struct note *note);

#endif
