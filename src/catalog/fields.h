/* fields.h: reading a YAML map into a struct, by a table of its keys. */
#ifndef CATALOG_FIELDS_H
#define CATALOG_FIELDS_H

#include "catalog/document.h"

struct field_reader {
    const char *file_name;
    struct arena *arena; /* for what is kept */
    struct hwtally_error *error;
};

enum field_type {
    FIELD_TEXT,   /* const char * */
    FIELD_TEXTS,  /* struct string_list; one text is a list of one */
    FIELD_COUNT,  /* unsigned */
    FIELD_NUMBER, /* double */
    FIELD_FLAG,   /* bool */
    FIELD_NODE,   /* const struct node *, for the caller to read */
};

struct field {
    const char *key;
    enum field_type type;
    void *into; /* left alone if the key is absent or empty */
};

/* `fields` ends with a NULL key. An unknown or repeated key is an error. `what` is such as "a block". */
int fields_read(const struct field_reader *reader, const struct node *map, const char *what,
                const struct field *fields);
int field_read(const struct field_reader *reader, const struct node *value, const struct field *field);

/* Puts the node's file and line before an error that is already set, and gives the code. */
int field_locate(const struct field_reader *reader, const struct node *node, int code);

#define FIELD_FAIL(reader, node, remedy, ...)                                                                          \
    (error_set((reader)->error, HWTALLY_ERROR_INVALID, remedy, __VA_ARGS__),                                           \
     field_locate(reader, node, HWTALLY_ERROR_INVALID), (int)HWTALLY_ERROR_INVALID)

#endif
