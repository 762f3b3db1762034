/* process.h: the resident memory of what is measured. */
#ifndef SOURCES_LINUX_PROCESS_H
#define SOURCES_LINUX_PROCESS_H

#include "model/source.h"

/* Whether the counter, which may be any of this source, is read from the target's task_totals. */
bool process_uses_totals(const struct metric *counter, const struct target *target);

#endif
