/* document.h: a YAML file as a tree that remembers its lines, within the limits on size and depth. */
#ifndef CATALOG_DOCUMENT_H
#define CATALOG_DOCUMENT_H

#include "base/arena.h"

enum node_type {
    NODE_EMPTY,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP
};

struct node {
    enum node_type type;
    uint32_t line;
    uint32_t count; /* of children: a map has its keys and values in turn */
    union {
        const char *text;
        const struct node *first;
    };
    const struct node *next;
};

/* `text` has a NUL after it. Errors start with "FILE:LINE". An empty file gives an empty node. */
int document_parse(const char *file_name, const char *text, size_t length, struct arena *arena, struct node *root,
                   struct hwtally_error *error);

#endif
