/* label.h: the labels that a program gives its threads, such as "worker-thread#3". */
#ifndef MODEL_LABEL_H
#define MODEL_LABEL_H

#include <stdbool.h>
#include <stddef.h>

enum {
    LABEL_SIZE = 48
};

/* A kind ends in "-thread", so that a mistyped scope is still an error before the program has labelled anything. */
bool label_is_kind(const char *text, size_t length);
bool label_is_valid(const char *label);
/* The label's index if it is of that kind, else -1. The label may be NULL. */
int label_index(const char *label, const char *kind);
/* The index by which `kind` picks a thread, or -1. "thread" goes by its number. So do HPX's "worker-thread" and
 * "main-thread", unless the program has given labels of that kind. */
int label_pick(const char *kind, bool has_such_labels, const char *label, unsigned number);

#endif
