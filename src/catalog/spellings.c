#include "catalog/spellings.h"

#include "base/text.h"
#include "model/limits.h"

static const char *lower_case(const char *name, char lowered[LIMIT_NAME_BYTES + 1])
{
    size_t length = strnlen(name, LIMIT_NAME_BYTES);

    for (size_t i = 0; i < length; i++)
        lowered[i] = to_lower(name[i]);
    lowered[length] = '\0';
    return lowered;
}

bool spellings_add(struct spellings *spellings, struct arena *arena, const char *name)
{
    char lowered[LIMIT_NAME_BYTES + 1];

    if (map_get(&spellings->known, name))
        return true;
    struct string_list *names = map_get(&spellings->by_lower_case, lower_case(name, lowered));
    if (!names) {
        const char *key = arena_string(arena, lowered);
        names = ARENA_NEW(arena, struct string_list, 1);
        if (!key || !names || !map_put(&spellings->by_lower_case, arena, key, names))
            return false;
    }
    const char *kept = arena_string(arena, name);
    return kept && LIST_PUSH(arena, names, kept) && map_put(&spellings->known, arena, kept, kept);
}

const struct string_list *spellings_of(const struct spellings *spellings, const char *name)
{
    char lowered[LIMIT_NAME_BYTES + 1];
    const struct string_list *names = map_get(&spellings->by_lower_case, lower_case(name, lowered));

    return names && names->count ? names : NULL;
}
