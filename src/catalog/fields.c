#include "catalog/fields.h"

#include "base/text.h"

enum {
    LARGEST_COUNT = 1 << 30
};

int field_locate(const struct field_reader *reader, const struct node *node, int code)
{
    if (code && code != HWTALLY_ERROR_NO_MEMORY)
        error_add_context(reader->error, "%s:%u", reader->file_name, node->line);
    return code;
}

static int read_texts(const struct field_reader *reader, const struct node *value, const struct field *field)
{
    const struct node *item = value->type == NODE_LIST ? value->first : value;

    for (; item; item = value->type == NODE_LIST ? item->next : NULL) {
        if (item->type != NODE_TEXT)
            return FIELD_FAIL(reader, item, "Write it as [a, b], with globs and @sets in double quotes.",
                              "'%s' must be a list of names", field->key);
        const char *text = arena_string(reader->arena, item->text);
        if (!text || !LIST_PUSH(reader->arena, (struct string_list *)field->into, text))
            return FAIL_NO_MEMORY(reader->error);
    }
    return 0;
}

static bool read_flag(const char *text, bool *flag)
{
    *flag = text_equal_any_case(text, "true") || text_equal_any_case(text, "yes");
    return *flag || text_equal_any_case(text, "false") || text_equal_any_case(text, "no");
}

int field_read(const struct field_reader *reader, const struct node *value, const struct field *field)
{
    static const char *const wanted[] = {[FIELD_TEXT] = "text",
                                         [FIELD_COUNT] = "a whole number, at most 2^30",
                                         [FIELD_NUMBER] = "a number",
                                         [FIELD_FLAG] = "true or false"};
    const char *text = value->type == NODE_TEXT ? value->text : NULL;
    uint64_t count;

    if (value->type == NODE_EMPTY)
        return 0;
    if (field->type == FIELD_NODE) {
        *(const struct node **)field->into = value;
        return 0;
    }
    if (field->type == FIELD_TEXTS)
        return read_texts(reader, value, field);
    if (text && field->type == FIELD_TEXT) {
        char *copy = arena_string(reader->arena, text);
        if (!copy)
            return FAIL_NO_MEMORY(reader->error);
        *(const char **)field->into = text_trim(copy);
        return 0;
    }
    if (text && field->type == FIELD_COUNT && text_to_u64(text, &count) && count <= LARGEST_COUNT) {
        *(unsigned *)field->into = (unsigned)count;
        return 0;
    }
    if (text && field->type == FIELD_NUMBER && text_to_double(text, field->into))
        return 0;
    if (text && field->type == FIELD_FLAG && read_flag(text, field->into))
        return 0;
    return FIELD_FAIL(reader, value, "Correct the value.", "'%s' must be %s, not %.60s", field->key,
                      wanted[field->type], text ? text : "a list or a map");
}

static int refuse_key(const struct field_reader *reader, const struct node *key, const char *what,
                      const struct field *fields)
{
    char remedy[400] = "Its keys are";

    for (const struct field *field = fields; field->key; field++)
        text_append(remedy, sizeof remedy, "%s %s", field == fields ? ":" : ",", field->key);
    text_append(remedy, sizeof remedy, ". Text with a comma in it needs double quotes.");
    return FIELD_FAIL(reader, key, remedy, "%s has no key '%.60s'", what, key->type == NODE_TEXT ? key->text : "");
}

int fields_read(const struct field_reader *reader, const struct node *map, const char *what, const struct field *fields)
{
    uint32_t seen = 0;

    if (map->type != NODE_MAP)
        return FIELD_FAIL(reader, map, "Write it as {key: value, ...}.", "%s must be a map of keys", what);
    for (const struct node *key = map->first; key; key = key->next->next) {
        const struct field *field = fields;
        while (field->key && !(key->type == NODE_TEXT && text_equal(field->key, key->text)))
            field++;
        if (!field->key)
            return refuse_key(reader, key, what, fields);
        uint32_t bit = 1u << (field - fields);
        if (seen & bit)
            return FIELD_FAIL(reader, key, "Remove one of them.", "%s has the key '%s' twice", what, field->key);
        seen |= bit;
        TRY(field_read(reader, key->next, field));
    }
    return 0;
}
