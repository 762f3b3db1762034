/* name.h: lists of names, and the long form /OBJECT{INSTANCE}/COUNTER@PARAMETERS, whose grammar is HPX's. */
#ifndef MODEL_NAME_H
#define MODEL_NAME_H

#include "base/arena.h"

/* Splits at the commas that are outside braces, backquotes and pmu/.../, trims each name, and takes its
 * backquotes off. */
int name_list_split(const char *list, struct arena *arena, struct string_list *names, struct hwtally_error *error);

int name_check_length(const char *name, struct hwtally_error *error);

enum {
    LONG_NAME_LEVELS = 3
};

/* Parts that are absent are NULL. */
struct long_name {
    const char *object;
    const char *base; /* the instance, when it is a whole counter name */
    struct name_level {
        const char *name;
        const char *index; /* digits, "*", or a pool's name */
    } levels[LONG_NAME_LEVELS];
    size_t level_count;
    const char *counter;
    const char *parameters;
};

int long_name_parse(const char *text, struct arena *arena, struct long_name *name, struct hwtally_error *error);
/* Gives NULL when memory runs out. */
char *long_name_format(const struct long_name *name, struct arena *arena);

#endif
