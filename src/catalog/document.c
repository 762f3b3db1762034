#include "catalog/document.h"

#include <yaml.h>

#include "base/map.h"
#include "base/text.h"
#include "model/limits.h"

/* An alias shares its anchor's children, and is charged what it would take if it were written out. */
struct anchor {
    struct node node;
    size_t size;
    unsigned height;
};

struct loader {
    const char *file_name, *text;
    yaml_parser_t parser;
    yaml_event_t event;
    struct arena *arena;
    struct hwtally_error *error;
    struct map anchors;
    size_t length, offset; /* of the text, and how much of it the parser has had */
    size_t size, aliased_size;
};

/* libyaml compares each %TAG line with all before it and reports none until the last, so they are stopped here. */
static bool has_many_directives(const yaml_parser_t *parser)
{
    return parser->tag_directives.top - parser->tag_directives.start > 16;
}

static int feed_parser(void *data, unsigned char *buffer, size_t size, size_t *given)
{
    struct loader *loader = data;

    *given = size < loader->length - loader->offset ? size : loader->length - loader->offset;
    memcpy(buffer, loader->text + loader->offset, *given);
    loader->offset += *given;
    return !has_many_directives(&loader->parser);
}

static int refuse(struct loader *loader, int code, size_t line, const char *problem, const char *remedy)
{
    return FAIL(loader->error, code, remedy, "%s:%zu: %s", loader->file_name, line, problem);
}

static int refuse_here(struct loader *loader, int code, const char *problem, const char *remedy)
{
    return refuse(loader, code, loader->event.start_mark.line + 1, problem, remedy);
}

static int refuse_directives(struct loader *loader, size_t line)
{
    return refuse(loader, HWTALLY_ERROR_INVALID, line, "a catalog file takes no %TAG directives", "Remove them.");
}

/* What pasting from a page or a chat leaves behind is hard to see, and libyaml may notice it only a line later. */
static const char *remedy_near(const char *text, size_t line)
{
    for (const char *next; line > 1 && (next = strchr(text, '\n')); line--)
        text = next + 1;
    size_t length = strcspn(text, "\n");
    length += text[length] ? 1 + strcspn(text + length + 1, "\n") : 0;
    if (memmem(text, length, "\xc2\xa0", 2))
        return "Replace the no-break space on this line or the one before with a plain space.";
    if (memmem(text, length, "```", 3))
        return "Remove the Markdown fence (```) from around the YAML.";
    if (text[0] == '\t' || memmem(text, length, "\n\t", 2))
        return "Indent with spaces, not tabs.";
    return "Fix the YAML: indent with spaces, and put a formula or a glob in double quotes.";
}

static int next_event(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;

    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event))
        return 0;
    if (has_many_directives(parser))
        return refuse_directives(loader, parser->mark.line + 1);
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return FAIL_NO_MEMORY(loader->error);
    if (parser->error == YAML_READER_ERROR) {
        size_t line = 1;
        for (size_t i = 0; i < parser->problem_offset && loader->text[i]; i++)
            line += loader->text[i] == '\n';
        return refuse(loader, HWTALLY_ERROR_INVALID, line, parser->problem,
                      "Check that this is a catalog file, and save it as UTF-8 text.");
    }
    return FAIL(loader->error, HWTALLY_ERROR_INVALID, remedy_near(loader->text, parser->problem_mark.line),
                "%s:%zu: %s%s%s, at column %zu", loader->file_name, parser->problem_mark.line + 1, parser->problem,
                parser->context ? " " : "", parser->context ? parser->context : "", parser->problem_mark.column + 1);
}

static int refuse_depth(struct loader *loader)
{
    return refuse_here(loader, HWTALLY_ERROR_LIMIT, "the file is nested deeper than the limit of 32",
                       "Check that this is a catalog file.");
}

static int load_alias(struct loader *loader, unsigned depth, struct node *node, unsigned *height)
{
    const struct anchor *anchor = map_get(&loader->anchors, (const char *)loader->event.data.alias.anchor);

    if (!anchor)
        return refuse_here(loader, HWTALLY_ERROR_INVALID, "an alias has no anchor before it",
                           "Put text that starts with * in double quotes.");
    if (depth + anchor->height > LIMIT_CATALOG_DEPTH)
        return refuse_depth(loader);
    loader->size += anchor->size;
    loader->aliased_size += anchor->size;
    if (loader->aliased_size + loader->event.end_mark.index > (size_t)LIMIT_CATALOG_MIB << 20)
        return refuse_here(loader, HWTALLY_ERROR_LIMIT, "its aliases expand the file past the limit of 64 MiB",
                           "Use fewer aliases.");
    *node = anchor->node;
    *height = anchor->height;
    return 0;
}

static int load_scalar(struct loader *loader, struct node *node)
{
    const char *value = (const char *)loader->event.data.scalar.value;
    size_t length = loader->event.data.scalar.length;
    bool is_plain = loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

    if (strlen(value) != length)
        return refuse_here(loader, HWTALLY_ERROR_INVALID, "a text has a NUL character in it", "Remove it.");
    if (is_plain && (!length || text_equal(value, "~") || text_equal(value, "null")))
        return 0;
    node->type = NODE_TEXT;
    node->text = arena_substring(loader->arena, value, length);
    loader->size += length;
    return node->text ? 0 : FAIL_NO_MEMORY(loader->error);
}

static int load_node(struct loader *loader, unsigned depth, struct node *node, unsigned *height);

static int load_children(struct loader *loader, unsigned depth, struct node *node, unsigned *height)
{
    const struct node **link = &node->first;

    node->type = loader->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    if (depth == LIMIT_CATALOG_DEPTH)
        return refuse_depth(loader);
    for (*height = 1;; node->count++) {
        unsigned child_height;
        TRY(next_event(loader));
        if (loader->event.type == YAML_MAPPING_END_EVENT || loader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        struct node *child = ARENA_NEW(loader->arena, struct node, 1);
        if (!child)
            return FAIL_NO_MEMORY(loader->error);
        TRY(load_node(loader, depth + 1, child, &child_height));
        *height = child_height >= *height ? child_height + 1 : *height;
        *link = child;
        link = &child->next;
    }
}

static int load_node(struct loader *loader, unsigned depth, struct node *node, unsigned *height)
{
    const yaml_event_t *event = &loader->event;
    size_t size_before = loader->size;

    *node = (struct node){.line = (uint32_t)event->start_mark.line + 1};
    *height = 0;
    if (event->type == YAML_ALIAS_EVENT)
        return load_alias(loader, depth, node, height);
    const yaml_char_t *label = event->type == YAML_SCALAR_EVENT          ? event->data.scalar.anchor
                               : event->type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
                                                                         : event->data.sequence_start.anchor;
    const char *name = label ? arena_string(loader->arena, (const char *)label) : "";
    if (!name)
        return FAIL_NO_MEMORY(loader->error);
    loader->size += sizeof ", ";
    TRY(event->type == YAML_SCALAR_EVENT ? load_scalar(loader, node) : load_children(loader, depth, node, height));
    if (!*name)
        return 0;
    struct anchor anchor = {*node, loader->size - size_before, *height};
    const struct anchor *kept = arena_copy(loader->arena, &anchor, 1, sizeof anchor);
    return kept && map_put(&loader->anchors, loader->arena, name, kept) ? 0 : FAIL_NO_MEMORY(loader->error);
}

static int load_stream(struct loader *loader, struct node *root)
{
    do {
        TRY(next_event(loader));
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (loader->event.data.document_start.tag_directives.start)
            return refuse_directives(loader, loader->event.start_mark.line + 1);
        struct node document;
        unsigned height;
        TRY(next_event(loader));
        TRY(load_node(loader, 0, &document, &height));
        if (document.type != NODE_EMPTY && root->type != NODE_EMPTY)
            return refuse(loader, HWTALLY_ERROR_INVALID, document.line, "a second YAML document starts here",
                          "Put each catalog in a file of its own.");
        if (document.type != NODE_EMPTY)
            *root = document;
    } while (loader->event.type != YAML_STREAM_END_EVENT);
    return 0;
}

int document_parse(const char *file_name, const char *text, size_t length, struct arena *arena, struct node *root,
                   struct hwtally_error *error)
{
    struct loader loader = {.file_name = file_name, .text = text, .length = length, .arena = arena, .error = error};

    *root = (struct node){.line = 1};
    if (!yaml_parser_initialize(&loader.parser))
        return FAIL_NO_MEMORY(error);
    yaml_parser_set_input(&loader.parser, feed_parser, &loader);
    int code = load_stream(&loader, root);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    return code;
}
