#include "inject/nvtx_text.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUCKETS = 512,
    REPLACEMENT_CHARACTER = 0xfffd
};

/* By hand, since wcstombs goes by the program's locale. */
static size_t write_character(uint32_t code, char *to)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};

    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        code = REPLACEMENT_CHARACTER;
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    if (!to)
        return length;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        to[i] = (char)(0x80 | (code & 0x3f));
    to[0] = (char)(leads[length] | code);
    return length;
}

size_t nvtx_text_write(struct nvtx_text text, char *to)
{
    size_t length = 0;

    if (text.at && text.form == NVTX_TEXT_WIDE) {
        for (const wchar_t *wide = text.at; *wide; wide++)
            length += write_character((uint32_t)*wide, to ? to + length : NULL);
    } else if (text.at && (text.form == NVTX_TEXT_NARROW || text.form == NVTX_TEXT_REGISTERED)) {
        length = strlen(text.at);
        if (to)
            memcpy(to, text.at, length);
    }
    return length;
}

struct kept_text {
    struct kept_text *next;
    char text[];
};

/* Without a lock, which a fork could leave held. */
static const char *add_unless_known(struct kept_text *made)
{
    static struct kept_text *_Atomic buckets[BUCKETS];
    uint32_t hash = 0;

    for (const char *at = made->text; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    made->next = buckets[hash % BUCKETS];
    do {
        for (const struct kept_text *known = made->next; known; known = known->next)
            if (strcmp(known->text, made->text) == 0) {
                free(made);
                return known->text;
            }
    } while (!atomic_compare_exchange_strong(&buckets[hash % BUCKETS], &made->next, made));
    return made->text;
}

const char *nvtx_text_keep(struct nvtx_text text)
{
    int saved_errno = errno;
    size_t length = nvtx_text_write(text, NULL);
    struct kept_text *made = length ? calloc(1, sizeof *made + length + 1) : NULL;

    if (made)
        nvtx_text_write(text, made->text);
    const char *kept = made ? add_unless_known(made) : NULL;
    errno = saved_errno;
    return kept;
}
