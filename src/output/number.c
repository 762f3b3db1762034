#include "output/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    DIGITS = 15,
    MOST_COUNT_DIGITS = 20,
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023
};

static const uint64_t powers_of_ten[MOST_COUNT_DIGITS] = {1,
                                                          10,
                                                          100,
                                                          1000,
                                                          10000,
                                                          100000,
                                                          1000000,
                                                          10000000,
                                                          100000000,
                                                          1000000000,
                                                          10000000000,
                                                          100000000000,
                                                          1000000000000,
                                                          10000000000000,
                                                          100000000000000,
                                                          1000000000000000,
                                                          10000000000000000,
                                                          100000000000000000,
                                                          1000000000000000000,
                                                          10000000000000000000u};

/* A number rounded to exactly DIGITS digits, the first of which stands for 10 to the `exponent`. */
struct decimal {
    uint64_t digits;
    int exponent;
};

/* The last `length` digits of `count`. */
static char *put_digits(char *at, uint64_t count, int length)
{
#define TEN_PAIRS(tens) tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"
    static const char pairs[] = TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3") TEN_PAIRS("4")
        TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");
    int left = length;

    for (; left >= 2; left -= 2, count /= 100)
        memcpy(at + left - 2, pairs + 2 * (count % 100), 2);
    if (left)
        *at = (char)('0' + count % 10);
    return at + length;
}

static char *put_count(char *at, uint64_t count)
{
    int length = (64 - __builtin_clzll(count | 1)) * 1233 >> 12; /* 1233 / 4096 is log10(2) */

    return put_digits(at, count, length + ((count | 1) >= powers_of_ten[length]));
}

/* Only the digits are taken from it, since its decimal point is the locale's. */
static struct decimal round_by_printf(double size)
{
    struct decimal decimal = {0};
    char text[NUMBER_TEXT_SIZE];
    const char *at = text;

    snprintf(text, sizeof text, "%.*e", DIGITS - 1, size);
    for (; *at != 'e'; at++)
        if (is_digit(*at))
            decimal.digits = 10 * decimal.digits + (uint64_t)(*at - '0');
    decimal.exponent = (int)strtol(at + 1, NULL, 10);
    return decimal;
}

#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 wide;

static wide times_power_of_ten(uint64_t integer, int power)
{
    return (wide)integer * powers_of_ten[power / 2] * powers_of_ten[power - power / 2];
}
#endif

/* A double is a 53-bit integer over a power of two. In the usual range its product with the power of ten that leaves
 * 15 digits fits 128 bits, so the rounding is exact: to the nearest, and a tie to the even. */
static struct decimal round_to_digits(double size)
{
#ifdef __SIZEOF_INT128__
    uint64_t bits;

    if (size < 1e-7 || size >= 1e15)
        return round_by_printf(size);
    memcpy(&bits, &size, sizeof bits);
    uint64_t integer = (bits & ((UINT64_C(1) << FRACTION_BITS) - 1)) | UINT64_C(1) << FRACTION_BITS;
    int power = (int)(bits >> FRACTION_BITS) - EXPONENT_BIAS, shift = FRACTION_BITS - power;
    int exponent = (power * 1233 + 8 * 4096) / 4096 - 8; /* rounded down: right, or one too low */
    wide scaled = times_power_of_ten(integer, DIGITS - 1 - exponent);
    if (scaled >> shift >= powers_of_ten[DIGITS])
        scaled = times_power_of_ten(integer, DIGITS - 1 - ++exponent);
    uint64_t digits = (uint64_t)((scaled + ((wide)1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift);
    return digits == powers_of_ten[DIGITS] ? (struct decimal){digits / 10, exponent + 1}
                                           : (struct decimal){digits, exponent};
#else
    return round_by_printf(size);
#endif
}

static char *put_decimal(char *at, struct decimal decimal)
{
    bool is_scientific = decimal.exponent < -4 || decimal.exponent >= DIGITS;
    int whole = is_scientific ? 1 : decimal.exponent + 1, size = abs(decimal.exponent);

    if (whole > 0) {
        put_digits(at + 1, decimal.digits, DIGITS);
        for (int i = 0; i < whole; i++)
            at[i] = at[i + 1];
        at[whole] = '.';
        at += DIGITS + 1;
    } else {
        *at++ = '0';
        *at++ = '.';
        at = put_digits(at, decimal.digits, DIGITS - whole);
    }
    while (at[-1] == '0')
        at--;
    at -= at[-1] == '.';
    if (!is_scientific)
        return at;
    *at++ = 'e';
    *at++ = decimal.exponent < 0 ? '-' : '+';
    return put_digits(at, (uint64_t)size, size < 100 ? 2 : 3);
}

char *number_put(char *at, double number)
{
    double size = fabs(number);

    if (!isfinite(number))
        return at;
    if (number < 0)
        *at++ = '-';
    if (size < 1e15 && size == (double)(int64_t)size)
        return put_count(at, (uint64_t)(int64_t)size);
    return put_decimal(at, round_to_digits(size));
}

char *value_put(char *at, const struct hwtally_value *value)
{
    return value->type == HWTALLY_TYPE_UINT64 ? put_count(at, value->count) : number_put(at, value->number);
}

const char *number_text(double number, char text[NUMBER_TEXT_SIZE])
{
    *number_put(text, number) = '\0';
    return text;
}

const char *value_text(const struct hwtally_value *value, char text[NUMBER_TEXT_SIZE])
{
    *value_put(text, value) = '\0';
    return text;
}
