/* prometheus_name.c: from any metric's name and unit to a name that `promtool check metrics` finds no fault with. */
#include <inttypes.h>

#include "base/text.h"
#include "model/unit.h"
#include "output/prometheus.h"

#define PREFIX "hwtally"

/* Each list has a space on both sides of every word. */
static const char base_units[] = " amperes bytes celsius grams hertz joules meters metres ratio seconds volts watts ";
static const char other_units[] =
    " bits calories days fahrenheit hours inches kelvin kelvins miles minutes ounces pounds rankine weeks yards ";
static const char abbreviations_and_types[] = " b d gb h kb m mb ms ns pb s sec tb us counter gauge histogram summary ";
static const char endings_of_other_types[] = " bucket count sum total ";
static const char *const unit_prefixes[] = {"pico",  "nano", "micro", "milli", "centi", "deci", "deca",
                                            "hecto", "kilo", "kibi",  "mega",  "mebi",  "mibi", "giga",
                                            "gibi",  "tera", "tebi",  "peta",  "pebi"};

static bool has_word(const char *list, const char *word, char separator)
{
    for (const char *at = list; *word && (at = strstr(at + 1, word));)
        if (at[-1] == separator && (at[strlen(word)] == separator || !at[strlen(word)]))
            return true;
    return false;
}

/* Whether a reader would take it for a unit that is not a base unit, or for a type. */
static bool misleads(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(unit_prefixes); i++) {
        const char *rest = text_starts_with(word, unit_prefixes[i]) ? word + strlen(unit_prefixes[i]) : "";
        if (has_word(base_units, rest, ' ') || has_word(other_units, rest, ' '))
            return true;
    }
    return has_word(other_units, word, ' ') || has_word(abbreviations_and_types, word, ' ');
}

static bool is_in_word(char c)
{
    return is_letter(c) || is_digit(c);
}

static bool is_hump(const char *text)
{
    return text[-1] >= 'a' && text[-1] <= 'z' && text[0] >= 'A' && text[0] <= 'Z';
}

/* Appends "_word" for each word of `text`, in lower case. A word that misleads sticks to the one before it, or
 * to an x. */
static void append_words(char *name, const char *text)
{
    for (char *end = name + strlen(name); *text;) {
        if (!is_in_word(*text)) {
            text++;
            continue;
        }
        char *word = end + 1;
        *end++ = '_';
        do
            *end++ = to_lower(*text++);
        while (is_in_word(*text) && !is_hump(text));
        *end = '\0';
        if (!misleads(word))
            continue;
        bool is_first = word == name + 1;
        memmove(is_first ? word + 1 : word - 1, word, strlen(word) + 1);
        if (is_first)
            *word = 'x';
        end += is_first ? 1 : -1;
    }
}

static void cut_ending(char *name, const char *ending)
{
    if (strlen(name) > strlen(ending) && text_ends_with(name, ending))
        name[strlen(name) - strlen(ending)] = '\0';
}

/* "bytes / second" gives "_bytes_per_second". Plain events need no word, and neither does a count that the name
 * holds already, as `instructions:u` does. */
static void spell_unit(const char *unit, const char *stem, char *suffix)
{
    char above[UNIT_TEXT_SIZE];
    size_t length = strcspn(unit, "/");

    snprintf(above, sizeof above, "%.*s", (int)length, text_equal(unit, "percent") ? "ratio" : unit);
    const char *word = text_trim(above);
    bool is_implied = *stem && has_word(stem, word, '_') && !has_word(base_units, word, ' ');
    if (!text_equal(word, "1") && !text_equal(word, "events") && !is_implied)
        append_words(suffix, word);
    if (unit[length]) {
        append_words(suffix, "per");
        append_words(suffix, unit + length);
    }
}

/* FNV-1a */
static uint32_t hash_of(const char *text)
{
    uint32_t hash = 2166136261U;

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}

const char *prometheus_name(const struct prometheus_metric *metric, unsigned attempt, struct arena *arena)
{
    /* At worst every character is a word. */
    char *stem = ARENA_NEW(arena, char, 2 * strlen(metric->name) + sizeof "_metric");
    char *suffix = ARENA_NEW(arena, char, 2 * strlen(metric->unit) + sizeof "_ratio_per");
    char mark[16] = "";

    if (!stem || !suffix)
        return NULL;
    append_words(stem, metric->name);
    append_words(stem, *stem ? "" : "metric");
    spell_unit(metric->unit, stem, suffix);
    if (metric->is_counter && !*suffix)
        cut_ending(stem, "_total");
    if (text_equal(suffix, "_ratio"))
        cut_ending(stem, "_percent");
    cut_ending(stem, suffix);
    if (text_ends_with(suffix, "_per_second"))
        cut_ending(stem, "_per_second");
    if (attempt)
        snprintf(mark, sizeof mark, "_%08" PRIx32, hash_of(metric->name) + attempt - 1);
    const char *last_word = strrchr(*suffix ? suffix : *mark ? mark : stem, '_') + 1;
    const char *ending = metric->is_counter                                 ? "_total"
                         : has_word(endings_of_other_types, last_word, ' ') ? "_value"
                                                                            : "";
    return arena_format(arena, PREFIX "%s%s%s%s", stem, mark, suffix, ending);
}
