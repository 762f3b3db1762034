/* support.h: cmocka, and what the C tests share. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "hwtally.h"

/* The error that the calls below look at. Pass it to the call under test. */
extern _Thread_local struct hwtally_error test_error;

/* cmocka's own failure is not known to the analyser to end the test. */
__attribute__((format(printf, 3, 4))) _Noreturn void test_fail(const char *file, int line, const char *format, ...);
#define require(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, "not true: %s", #condition))

#define assert_ok(call)                                                                                                \
    ((call) == 0 ? (void)0 : test_fail(__FILE__, __LINE__, "%s: %s\n  %s", #call, test_error.reason, test_error.remedy))

/* The call fails with that code, its reason has `words` in it, and it has a remedy. */
#define assert_fails(call, code, words) check_failure(call, code, words, __FILE__, __LINE__)
void check_failure(int result, int code, const char *words, const char *file, int line);

#define assert_near(actual, expected, relative) check_near(actual, expected, relative, __FILE__, __LINE__)
void check_near(double actual, double expected, double relative, const char *file, int line);

/* A context that reads none of the user's catalogs. */
struct hwtally *test_open(void);

/* The path of a file of the reference data. If it is not there, the test is skipped. */
const char *reference_file(const char *relative_path);

#endif
