#include "model/value.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"

_Static_assert(sizeof(void *) != 8 || sizeof(struct hwtally_value) == 128, "callers allocate arrays of values");

const char *hwtally_status_name(enum hwtally_status status)
{
    static const char *const names[] = {"ok",     "estimated", "partial", "undefined",   "not_counted",
                                        "asleep", "busy",      "denied",  "unsupported", "failed"};

    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown";
}

const char *hwtally_data_type_name(enum hwtally_data_type type)
{
    static const char *const names[] = {"double", "uint64", "float", "uint32", "bool"};

    return (size_t)type < COUNT_OF(names) ? names[type] : "unknown";
}

const char *hwtally_kind_name(enum hwtally_kind kind)
{
    static const char *const names[] = {"counter", "gauge", "ratio", "throughput", "timestamp"};

    return (size_t)kind < COUNT_OF(names) ? names[kind] : "unknown";
}

const struct hwtally_scope_entry *hwtally_scope_at(const struct hwtally_scope *scope, size_t index)
{
    return scope && index < scope->count ? &scope->entries[index] : NULL;
}

size_t reason_split(const char *reason, const char **remedy)
{
    const char *mark = strstr(reason, "; ");

    *remedy = mark ? mark + strlen("; ") : NULL;
    return mark ? (size_t)(mark - reason) : strlen(reason);
}

void value_clear_number(struct hwtally_value *value)
{
    value->type = HWTALLY_TYPE_DOUBLE;
    value->count = 0;
    value->coverage = 0;
    value->number = value->low = value->high = NAN;
}
