#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__SANITIZE_ADDRESS__) || defined(HWTALLY_SANITIZE)
enum {
    SMALLEST_CHUNK = 0,
    LARGEST_CHUNK = 0
}; /* a chunk for each piece, so that the sanitizer sees its bounds */
#else
enum {
    SMALLEST_CHUNK = 2048,
    LARGEST_CHUNK = 1 << 20
};
#endif

struct arena_chunk {
    struct arena_chunk *next;
    size_t size, used;
    alignas(max_align_t) unsigned char bytes[];
};

static struct arena_chunk *add_chunk(struct arena *arena, size_t needed)
{
    size_t usual = arena->reserved / 2 + SMALLEST_CHUNK;
    if (usual > LARGEST_CHUNK)
        usual = LARGEST_CHUNK;
    size_t size = needed > usual ? needed : usual;
    struct arena_chunk *chunk = malloc(sizeof *chunk + size);

    if (!chunk)
        return NULL;
    /* An outsize piece goes behind the current chunk, which may still have room for others. */
    struct arena_chunk **place = needed > usual && arena->chunks ? &arena->chunks->next : &arena->chunks;
    *chunk = (struct arena_chunk){.next = *place, .size = size};
    *place = chunk;
    arena->reserved += size;
    return chunk;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    struct arena_chunk *chunk = arena->chunks;
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        return NULL;
    size_t alignment = size == 1 ? 1 : alignof(max_align_t);
    size_t start = chunk ? (chunk->used + alignment - 1) & ~(alignment - 1) : 0;
    if (!chunk || start + bytes > chunk->size) {
        chunk = add_chunk(arena, bytes);
        start = 0;
    }
    if (!chunk)
        return NULL;
    chunk->used = start + bytes;
    return memset(chunk->bytes + start, 0, bytes);
}

void *arena_copy(struct arena *arena, const void *from, size_t count, size_t size)
{
    void *copy = arena_array(arena, count, size);

    return copy && count ? memcpy(copy, from, count * size) : copy;
}

char *arena_substring(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_array(arena, length + 1, 1);

    return copy ? memcpy(copy, text, length) : NULL;
}

char *arena_string(struct arena *arena, const char *text)
{
    return arena_substring(arena, text, strlen(text));
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    va_list again;

    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *text = length < 0 ? NULL : arena_array(arena, (size_t)length + 1, 1);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

bool arena_grow_list(struct arena *arena, void *items_pointer, size_t *capacity, size_t item_size)
{
    size_t wider = *capacity ? *capacity * 2 : 4;
    void *items = arena_array(arena, wider, item_size);
    void *old;

    if (!items)
        return false;
    memcpy(&old, items_pointer, sizeof old);
    if (old)
        memcpy(items, old, *capacity * item_size);
    memcpy(items_pointer, &items, sizeof items);
    *capacity = wider;
    return true;
}

void arena_absorb(struct arena *into, struct arena *from)
{
    struct arena_chunk **last = &from->chunks;

    while (*last)
        last = &(*last)->next;
    *last = into->chunks;
    into->chunks = from->chunks;
    into->reserved += from->reserved;
    *from = (struct arena){0};
}

void arena_free(struct arena *arena)
{
    struct arena_chunk *chunk = arena->chunks;

    *arena = (struct arena){0}; /* first, since the arena may live in one of its own chunks */
    while (chunk) {
        struct arena_chunk *next = chunk->next;
        free(chunk);
        chunk = next;
    }
}
