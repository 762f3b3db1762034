/* number.h: numbers as the machine formats write them: a count in full, and anything else as "%.15g" does in the C
 * locale. No number is no text. */
#ifndef OUTPUT_NUMBER_H
#define OUTPUT_NUMBER_H

#include "hwtally.h"

enum {
    NUMBER_TEXT_SIZE = 40
};

const char *number_text(double number, char text[NUMBER_TEXT_SIZE]);
const char *value_text(const struct hwtally_value *value, char text[NUMBER_TEXT_SIZE]);

/* These need as much room, write no terminator, and give the end of what they wrote. */
char *number_put(char *at, double number);
char *value_put(char *at, const struct hwtally_value *value);

#endif
