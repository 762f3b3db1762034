/* definitions.h: the reader of hwtally's own catalog files, which docs/catalogs.md describes. */
#ifndef CATALOG_DEFINITIONS_H
#define CATALOG_DEFINITIONS_H

#include "catalog/catalog.h"

int definitions_read(const char *file_name, const char *text, size_t length, struct arena *arena,
                     struct definitions *definitions, struct hwtally_error *error);

/* A derived metric from its parts, which are checked as in a file. */
int definition_make(const char *name, const char *formula, const char *unit, struct arena *arena,
                    struct metric **result, struct hwtally_error *error);

int definition_check_event(const struct block *block, uint64_t event, struct hwtally_error *error);
/* Makes `counter` that event of that block. Gives false when memory runs out. */
bool definition_place(struct metric *counter, const struct block *block, uint32_t event, struct arena *arena);

#endif
