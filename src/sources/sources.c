#include "sources/sources.h"

const struct source *const all_sources[] = {&perf_source, &linux_source, NULL};
