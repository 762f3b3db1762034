/* spellings.h: names by their lower-case form, so that ignoring case costs one look-up. */
#ifndef CATALOG_SPELLINGS_H
#define CATALOG_SPELLINGS_H

#include "base/map.h"

/* A zeroed index is empty and ready. */
struct spellings {
    struct map by_lower_case, known;
};

/* Copies the name, unless it is there already. Gives false when memory runs out. */
bool spellings_add(struct spellings *spellings, struct arena *arena, const char *name);
/* The names that differ from `name` in case at most, in the order added; NULL if there is none. */
const struct string_list *spellings_of(const struct spellings *spellings, const char *name);

#endif
