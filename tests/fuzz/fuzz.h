/* fuzz.h: what the fuzz targets share. Each aborts when a promise is broken. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "catalog/catalog.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A catalog with no sources, so that no run depends on the machine. */
struct subject {
    struct host host;
    struct catalog catalog;
    struct hwtally_error error;
    const char *text; /* the input, with a NUL after it */
};

void subject_open(struct subject *subject, const uint8_t *data, size_t size);
void subject_close(struct subject *subject);

void insist(bool holds, const char *promise);
/* Whether `code` is success. A failure must have a cause and a remedy. */
bool succeeded(struct subject *subject, int code);
/* Expands a list of names, then compiles and evaluates each. */
void exercise(struct subject *subject, const char *names);

#endif
