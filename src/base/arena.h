/* arena.h: memory that is handed out piece by piece and freed at once, and lists that grow in it. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A zeroed arena is empty and ready. */
struct arena {
    struct arena_chunk *chunks;
    size_t reserved;
};

/* These give zeroed memory, or NULL when there is none. A count of 0 is fine. */
void *arena_array(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *from, size_t count, size_t size);
char *arena_string(struct arena *arena, const char *text);
char *arena_substring(struct arena *arena, const char *text, size_t length);
PRINTF_LIKE(2) char *arena_format(struct arena *arena, const char *format, ...);
__attribute__((format(printf, 2, 0))) char *arena_vformat(struct arena *arena, const char *format, va_list arguments);
/* Makes `into` the owner of all that `from` holds. */
void arena_absorb(struct arena *into, struct arena *from);
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_array(arena, count, sizeof(type)))

#define LIST_OF(type)                                                                                                  \
    struct {                                                                                                           \
        type *at; /* NOLINT(bugprone-macro-parentheses): a type */                                                     \
        size_t count, capacity;                                                                                        \
    }

/* Appends a value, or gives false when memory runs out. Growing moves the items. */
#define LIST_PUSH(arena, list, value)                                                                                  \
    (((list)->count < (list)->capacity ||                                                                              \
      arena_grow_list(arena, (void *)&(list)->at, &(list)->capacity, sizeof(__typeof__(*(list)->at)))) &&              \
     ((list)->at[(list)->count] = (value), (list)->count++, true))

bool arena_grow_list(struct arena *arena, void *items_pointer, size_t *capacity, size_t item_size);

struct string_list {
    const char **at;
    size_t count, capacity;
};

#endif
