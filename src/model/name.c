#include "model/name.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/limits.h"

#define LONG_FORM_EXAMPLE "The long form reads /SOURCE{SCOPE}/METRIC, as in /perf{cpu#*}/page-faults."

int name_check_length(const char *name, struct hwtally_error *error)
{
    if (strnlen(name, LIMIT_NAME_BYTES + 1) <= LIMIT_NAME_BYTES)
        return 0;
    return FAIL(error, HWTALLY_ERROR_LIMIT, "Shorten it, or check for a missing comma.",
                "the name '%.40s...' is longer than the limit of 1,024 bytes", name);
}

/* Whether the slash at `slash` opens the terms of pmu/.../: it follows a plain word, and another slash closes it. */
static const char *end_of_terms(const char *start, const char *slash)
{
    const char *word = slash;

    while (word > start && !strchr("/}", word[-1]))
        word--;
    bool is_source = word == start + 1 && *start == '/';
    if (word == slash || is_source || memchr(word, ':', (size_t)(slash - word)))
        return NULL;
    size_t length = strcspn(slash + 1, "/{@");
    const char *close = slash + 1 + length;
    if (*close != '/' || close[-1] == ',')
        return NULL;
    /* In "a/b,msr/tsc/" the second slash opens the next name's terms. */
    return close[1 + strcspn(close + 1, "/,{")] == '/' ? NULL : close;
}

/* Finds the comma or the NUL that ends the name at `start`. */
static int find_end(const char *start, const char **end, struct hwtally_error *error)
{
    const char *at = start;
    size_t braces = 0;

    for (; *at && (braces || *at != ',') && at - start <= LIMIT_NAME_BYTES + 2; at++) {
        if (*at == '`') {
            at = strchr(at + 1, '`');
            if (!at)
                return FAIL(error, HWTALLY_ERROR_INVALID, "Add the closing backquote.",
                            "a backquote is not closed in '%.200s'", start);
        } else if (*at == '{') {
            braces++;
        } else if (*at == '}' && braces) {
            braces--;
        } else if (*at == '/' && !braces) {
            const char *close = end_of_terms(start, at);
            at = close ? close : at;
        }
    }
    if (braces && !*at)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Add the closing brace. " LONG_FORM_EXAMPLE,
                    "a brace is not closed in '%.200s'", start);
    *end = at;
    return 0;
}

static void remove_backquotes(char *name)
{
    for (const char *from = name; (*name = *from); from++)
        name += *from != '`';
}

int name_list_split(const char *list, struct arena *arena, struct string_list *names, struct hwtally_error *error)
{
    for (const char *start = list, *end; *start; start = end + (*end == ',')) {
        while (is_space(*start))
            start++;
        TRY(find_end(start, &end, error));
        char *name = arena_substring(arena, start, (size_t)(end - start));
        if (!name)
            return FAIL_NO_MEMORY(error);
        name = text_trim(name);
        remove_backquotes(name);
        TRY(name_check_length(*end && *end != ',' ? start : name, error));
        if (*name && names->count == LIMIT_REQUEST_METRICS)
            return FAIL(error, HWTALLY_ERROR_LIMIT, "Split the request.",
                        "the request has more than the limit of 20,000 metrics");
        if (*name && !LIST_PUSH(arena, names, name))
            return FAIL_NO_MEMORY(error);
    }
    return 0;
}

struct parser {
    const char *text, *at;
    struct arena *arena;
    struct hwtally_error *error;
};

static int refuse(const struct parser *parser, const char *problem)
{
    return FAIL(parser->error, HWTALLY_ERROR_INVALID, LONG_FORM_EXAMPLE, "%s, at column %zu of '%.200s'", problem,
                (size_t)(parser->at - parser->text) + 1, parser->text);
}

/* Takes the text up to one of `stops`, which must not be empty. */
static int take(struct parser *parser, const char *stops, const char **part, const char *problem_if_empty)
{
    size_t length = strcspn(parser->at, stops);

    if (!length)
        return refuse(parser, problem_if_empty);
    *part = arena_substring(parser->arena, parser->at, length);
    parser->at += length;
    return *part ? 0 : FAIL_NO_MEMORY(parser->error);
}

static bool skip(struct parser *parser, char c)
{
    if (*parser->at != c)
        return false;
    parser->at++;
    return true;
}

static int parse_level(struct parser *parser, struct name_level *level)
{
    TRY(take(parser, "#/{}", &level->name, "a scope's name is missing"));
    if (!skip(parser, '#'))
        return 0;
    const char *start = parser->at;
    TRY(take(parser, "#/{}", &level->index, "an index is missing"));
    if (text_equal(level->index, "*") || text_equal(level->name, "pool"))
        return 0;
    size_t digits = strspn(level->index, "0123456789");
    if (!level->index[digits] && digits <= 10 && strtoull(level->index, NULL, 10) <= UINT32_MAX)
        return 0;
    parser->at = start;
    return refuse(parser, "an index must be * or a number below 2^32");
}

static int parse_name(struct parser *parser, struct long_name *name, bool nested);

static int parse_instance(struct parser *parser, struct long_name *name)
{
    if (*parser->at == '/') {
        const char *start = parser->at;
        struct long_name base;
        TRY(parse_name(parser, &base, true));
        name->base = arena_substring(parser->arena, start, (size_t)(parser->at - start));
        if (!name->base)
            return FAIL_NO_MEMORY(parser->error);
    } else {
        do {
            if (name->level_count == LONG_NAME_LEVELS)
                return refuse(parser, "a scope has at most three levels");
            TRY(parse_level(parser, &name->levels[name->level_count++]));
        } while (skip(parser, '/'));
    }
    return skip(parser, '}') ? 0 : refuse(parser, "a closing brace is missing");
}

static int parse_name(struct parser *parser, struct long_name *name, bool nested)
{
    *name = (struct long_name){0};
    if (text_starts_with(parser->at, "/counters/"))
        parser->at += strlen("/counters");
    if (!skip(parser, '/'))
        return refuse(parser, "a slash is missing");
    TRY(take(parser, "/{}#@", &name->object, "the source is missing"));
    if (skip(parser, '{'))
        TRY(parse_instance(parser, name));
    if (skip(parser, '/'))
        TRY(take(parser, "#}@", &name->counter, "the metric is missing"));
    if (skip(parser, '@'))
        TRY(take(parser, nested ? "}" : "", &name->parameters, "the parameters are missing"));
    return 0;
}

int long_name_parse(const char *text, struct arena *arena, struct long_name *name, struct hwtally_error *error)
{
    struct parser parser = {text, text, arena, error};

    TRY(name_check_length(text, error));
    TRY(parse_name(&parser, name, false));
    if (!*parser.at)
        return 0;
    return refuse(&parser, *parser.at == '}'   ? "a brace closes that was not opened"
                           : *parser.at == '#' ? "an index stands outside the braces"
                                               : "a slash is missing");
}

char *long_name_format(const struct long_name *name, struct arena *arena)
{
    char text[2 * LIMIT_NAME_BYTES + 64] = "";

    text_append(text, sizeof text, "/%s", name->object);
    if (name->base)
        text_append(text, sizeof text, "{%s}", name->base);
    for (size_t i = 0; i < name->level_count; i++) {
        const struct name_level *level = &name->levels[i];
        text_append(text, sizeof text, "%c%s%s%s%s", i ? '/' : '{', level->name, level->index ? "#" : "",
                    level->index ? level->index : "", i + 1 == name->level_count ? "}" : "");
    }
    if (name->counter)
        text_append(text, sizeof text, "/%s", name->counter);
    if (name->parameters)
        text_append(text, sizeof text, "@%s", name->parameters);
    return arena_string(arena, text);
}
