/* same_name.h: comparing a region's name with a path's, without a call.
 *
 * A program mostly passes a name from the same place each time. What was there before had the path's size and lay in
 * one page, so that many bytes can be read a word at a time, whatever is there now.
 */
#ifndef MEASURE_REGIONS_SAME_NAME_H
#define MEASURE_REGIONS_SAME_NAME_H

#include <stdbool.h>
#include <string.h>

#include "measure/regions/table.h"

/* What to keep as the path's `begun_with` or `ended_with`, for a name that was found to be the path's. */
static inline uint64_t same_name_place(const struct table_path *path, const char *name)
{
    enum {
        SMALLEST_PAGE = 4096
    };

    return (uintptr_t)name % SMALLEST_PAGE + path->name_size <= SMALLEST_PAGE ? (uintptr_t)name : 0;
}

/* With a constant `width` it is one load from each. */
__attribute__((always_inline)) static inline bool same_word(const char *a, const char *b, size_t at, size_t width)
{
    uint64_t x = 0, y = 0;

    memcpy(&x, a + at, width);
    memcpy(&y, b + at, width);
    return x == y;
}

/* It may give false for the same name in another place. */
__attribute__((always_inline)) static inline bool same_name(const struct table_path *path, uint64_t place,
                                                            const char *name)
{
    size_t size = path->name_size;

    if (!name || (uintptr_t)name != place)
        return false;
    if (size < 4)
        return same_word(name, path->name, 0, 2) && same_word(name, path->name, size - 2, 2);
    if (size < 8)
        return same_word(name, path->name, 0, 4) && same_word(name, path->name, size - 4, 4);
    for (size_t at = 0; at + 8 < size; at += 8)
        if (!same_word(name, path->name, at, 8))
            return false;
    return same_word(name, path->name, size - 8, 8);
}

#endif
