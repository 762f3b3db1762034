/* Our own way of writing a number gives the text that the C library's "%.15g" does. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "output/number.h"
#include "support/support.h"

enum {
    ROUNDS = 100000
};

static uint64_t draw(void)
{
    static uint64_t state = 20240229;

    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

static void check(double number)
{
    char ours[NUMBER_TEXT_SIZE], theirs[NUMBER_TEXT_SIZE] = "";

    if (isfinite(number))
        snprintf(theirs, sizeof theirs, "%.15g", number == 0 ? 0 : number);
    if (strcmp(number_text(number, ours), theirs) != 0)
        test_fail(__FILE__, __LINE__, "%a is '%s', not '%s'", number, theirs, ours);
}

static void check_around(double number)
{
    double below = number, above = number;

    check(number);
    check(-number);
    for (int step = 0; step < 12; step++) {
        check(below = nextafter(below, 0));
        check(above = nextafter(above, INFINITY));
    }
}

static void edges_are_written_as_printf_does(void **state)
{
    static const double edges[] = {0, DBL_MIN, DBL_MAX, DBL_TRUE_MIN, INFINITY, NAN, 999999999999999.5, 0.1, 1.0 / 3};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        check_around(edges[i]);
    for (int power = -30; power <= 30; power++)
        check_around(pow(10, power));
    for (int power = -80; power <= 80; power++)
        check_around(ldexp(1, power));
}

static void random_numbers_are_written_as_printf_does(void **state)
{
    (void)state;
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t bits = draw();
        double any;
        memcpy(&any, &bits, sizeof any);
        check(any);
        check(ldexp((double)(draw() >> 11), (int)(draw() % 90) - 82)); /* across the whole range that avoids printf */
        check((double)(draw() >> (draw() % 64)));
        check((double)(draw() % 1000000000000) / 1e9);
    }
}

/* An odd number over 2^N has N decimals, the last of which is a 5. */
static void ties_go_to_the_even_digit(void **state)
{
    (void)state;
    for (int i = 0; i < ROUNDS; i++) {
        int decimals = 1 + (int)(draw() % 15);
        double least = pow(10, 15 - decimals), whole = least + (double)(draw() % (uint64_t)(9 * least));
        check(whole + ldexp((double)(draw() % (1u << decimals) | 1), -decimals));
    }
}

static void check_count(uint64_t count)
{
    char ours[NUMBER_TEXT_SIZE], theirs[NUMBER_TEXT_SIZE];

    snprintf(theirs, sizeof theirs, "%" PRIu64, count);
    assert_string_equal(value_text(&(struct hwtally_value){.type = HWTALLY_TYPE_UINT64, .count = count}, ours), theirs);
}

static void counts_are_written_in_full(void **state)
{
    uint64_t power = 1;

    (void)state;
    check_count(UINT64_MAX);
    for (int i = 0; i < 20; i++, power *= 10) {
        check_count(power - 1);
        check_count(power);
    }
    for (int i = 0; i < ROUNDS; i++)
        check_count(draw() >> (draw() % 64));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_are_written_as_printf_does),
        cmocka_unit_test(random_numbers_are_written_as_printf_does),
        cmocka_unit_test(ties_go_to_the_even_digit),
        cmocka_unit_test(counts_are_written_in_full),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
