/* unit.h: units as dimensions with exponents, such as (bytes * events) / cycle^2. */
#ifndef MODEL_UNIT_H
#define MODEL_UNIT_H

#include <stdbool.h>

#include "base/error.h"

enum {
    UNIT_DIMENSIONS = 6,
    UNIT_WORD_SIZE = 31,
    UNIT_TEXT_SIZE = 256
};

/* A zeroed unit is that of a pure number. */
struct unit {
    bool unknown; /* scaled by a literal, or never stated: it goes with any other */
    unsigned char count;
    struct dimension {
        char word[UNIT_WORD_SIZE];
        signed char exponent;
    } dimensions[UNIT_DIMENSIONS]; /* sorted by word */
};

int unit_parse(const char *text, struct unit *unit, struct hwtally_error *error);
/* The canonical spelling; "" for a pure number or an unknown unit. */
const char *unit_format(const struct unit *unit, char text[UNIT_TEXT_SIZE]);
/* Multiplies by `factor` to the given power. Gives false if the result has too many dimensions or too high a power. */
bool unit_multiply(struct unit *unit, const struct unit *factor, int power);
bool unit_equal(const struct unit *a, const struct unit *b);
/* 0 if it has no such dimension. */
int unit_power(const struct unit *unit, const char *word);

#endif
