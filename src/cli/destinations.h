/* destinations.h: where a command writes, and in which formats.
 *
 * Files are opened before anything runs, so that a bad path is found in time, but what they hold is replaced only when
 * there is something to put in its place.
 */
#ifndef CLI_DESTINATIONS_H
#define CLI_DESTINATIONS_H

#include "cli/cli.h"

/* One of these is set. */
struct document {
    const struct results *results;
    const struct listing *listing;
    const struct hwtally_plan *plan;
    const struct diagnosis *diagnosis;
};

struct destination {
    const char *path; /* NULL for a standard stream */
    const struct format *format;
    struct output output;
    bool is_new;
};

struct destinations {
    struct destination *at;
    size_t count, capacity;
};

/* Without -o it is `by_default`. Call destinations_close afterwards, whether or not this fails. */
int destinations_open(struct arguments *arguments, enum verb verb, FILE *by_default, struct destinations *destinations,
                      struct hwtally_error *error);
/* Writes to all of them, even if one fails. */
int destinations_write(struct destinations *destinations, const struct document *document, struct hwtally_error *error);
/* Removes the new files that nothing was written to. */
void destinations_close(struct destinations *destinations);

#endif
