/* redact.h: takes out of a snapshot whatever would tell whose machine it is, or what runs on it. */
#ifndef CLI_REDACT_H
#define CLI_REDACT_H

#include "cli/snapshot.h"

struct redacted {
    LIST_OF(struct snapshot_entry) entries;
};

/* A name gets the same substitute wherever it occurs, so that the paths still meet. False when memory runs out. */
bool redact(const struct snapshot *snapshot, struct arena *arena, struct redacted *result);

#endif
