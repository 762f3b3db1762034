#include "support/support.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Thread_local struct hwtally_error test_error;

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_failure(int result, int code, const char *words, const char *file, int line)
{
    if (result != code || (int)test_error.code != code || !strstr(test_error.reason, words) || !*test_error.remedy)
        test_fail(file, line, "wanted error %d with \"%s\", got %d: %s\n  %s", code, words, result,
                  result ? test_error.reason : "", result ? test_error.remedy : "");
}

void check_near(double actual, double expected, double relative, const char *file, int line)
{
    if (!(fabs(actual - expected) <= relative * fabs(expected)))
        test_fail(file, line, "%.17g is not within %g of %.17g", actual, relative, expected);
}

struct hwtally *test_open(void)
{
    struct hwtally_options options = {.size = sizeof options, .flags = HWTALLY_NO_USER_CATALOGS};
    struct hwtally *tally;

    assert_ok(hwtally_open(&options, &tally, &test_error));
    return tally;
}

const char *reference_file(const char *relative_path)
{
    static char path[PATH_MAX];
    const char *folder = getenv("HWTALLY_REFERENCE_DATA");

    snprintf(path, sizeof path, "%s/%s", folder ? folder : SOURCE_FOLDER "/../shared/data", relative_path);
    if (access(path, R_OK) != 0) {
        print_message("no reference data: %s\n", relative_path);
        skip();
    }
    return path;
}
