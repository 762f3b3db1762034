/* error.h: filling a caller's struct hwtally_error. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>
#include <stdbool.h>

#include "hwtally.h"

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* All of these accept a NULL error. */
PRINTF_LIKE(4) void error_set(struct hwtally_error *error, int code, const char *remedy, const char *format, ...);
PRINTF_LIKE(2) void error_set_remedy(struct hwtally_error *error, const char *format, ...);
/* Puts "CONTEXT: " before the reason. */
PRINTF_LIKE(2) void error_add_context(struct hwtally_error *error, const char *format, ...);

/* Fills the error and gives its code, in a form that lets the analyser see the result is not zero. */
#define FAIL(error, code, remedy, ...) (error_set(error, code, remedy, __VA_ARGS__), (int)(code))

#define FAIL_NO_MEMORY(error)                                                                                          \
    FAIL(error, HWTALLY_ERROR_NO_MEMORY, "Ask for fewer metrics, or raise the memory limit (ulimit -v).",              \
         "out of memory")

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        int code_of_call = (call);                                                                                     \
        if (code_of_call)                                                                                              \
            return code_of_call;                                                                                       \
    } while (0)

static inline bool is_out_of_descriptors(int cause)
{
    return cause == EMFILE || cause == ENFILE;
}

/* The error for that. `wanted` is about how many more descriptors the work needs. */
int error_no_descriptors(struct hwtally_error *error, size_t wanted);

/* Copies a caller's size-first option struct over `into`, which is zeroed first. */
int options_copy(void *into, size_t size, const void *given, struct hwtally_error *error);
int options_check_flags(uint64_t flags, uint64_t known, struct hwtally_error *error);

#endif
