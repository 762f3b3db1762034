/* sized.c: begin and end for names that have a length and no terminator, as Fortran's do. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "measure/regions/guest.h"

__attribute__((noinline)) static void mark(void (*begin_or_end)(const char *), const char *name, size_t length)
{
    char copy[LIMIT_NAME_BYTES + 1];

    if (name && length >= sizeof copy) { /* it is shortened later, and all of it decides how */
        int saved_errno = errno;
        char *whole = strndup(name, length);
        begin_or_end(whole);
        free(whole);
        errno = saved_errno;
    } else if (name) {
        memcpy(copy, name, length);
        copy[length] = '\0';
        begin_or_end(copy);
    } else {
        begin_or_end(NULL);
    }
}

void hwtally_region_begin_sized(const char *name, size_t length)
{
    if (!atomic_load_explicit(&guest_is_idle, memory_order_relaxed))
        mark(hwtally_region_begin, name, length);
}

void hwtally_region_end_sized(const char *name, size_t length)
{
    if (!atomic_load_explicit(&guest_is_idle, memory_order_relaxed))
        mark(hwtally_region_end, name, length);
}
