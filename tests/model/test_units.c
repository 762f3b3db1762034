#include "base/arena.h"
#include "model/unit.h"
#include "support/support.h"

static void units_take_their_canonical_form(void **state)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"1", ""},
        {"byte", "bytes"},
        {"%", "percent"},
        {"bytes/seconds", "bytes / second"},
        {"hertz", "1 / second"},
        {"cycles * hertz", "cycles / second"},
        {"joules / second", "watts"},
        {"watts * seconds", "joules"},
        {"bytes / bytes", ""},
        {"events * bytes / cycle / cycle", "(bytes * events) / cycle^2"},
        {"bytes / (second / cycle)", "(bytes * cycles) / second"},
        {"(bytes / second)^-2", "seconds^2 / byte^2"},
        {"warps / (cycle * sectors)", "warps / (cycle * sectors)"},
    };
    char text[UNIT_TEXT_SIZE];
    struct unit unit, again;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(unit_parse(cases[i][0], &unit, &test_error));
        assert_string_equal(unit_format(&unit, text), cases[i][1]);
        assert_ok(unit_parse(text, &again, &test_error));
        require(unit_equal(&unit, &again));
    }
}

static void scaled_and_malformed_units_are_refused(void **state)
{
    static const char *const cases[] = {"ms",      "GB / second", "MHz",       "bytes /",      "(bytes",       "bytes^",
                                        "bytes^0", "bytes^100",   "2 * bytes", "bytes second", "a*b*c*d*e*f*g"};
    struct unit unit;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(unit_parse(cases[i], &unit, &test_error), HWTALLY_ERROR_INVALID, cases[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_take_their_canonical_form),
        cmocka_unit_test(scaled_and_malformed_units_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
