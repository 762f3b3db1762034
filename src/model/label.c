#include "model/label.h"

#include <stdlib.h>

#include "base/text.h"

bool label_is_kind(const char *text, size_t length)
{
    const size_t ending = strlen("-thread");

    for (size_t i = 0; i < length; i++)
        if (!is_letter(text[i]) && !is_digit(text[i]) && text[i] != '-' && text[i] != '_')
            return false;
    return length > ending && text_span_is(text + length - ending, ending, "-thread");
}

bool label_is_valid(const char *label)
{
    size_t kind = strcspn(label, "#"), digits = label[kind] ? strspn(label + kind + 1, "0123456789") : 0;

    return digits >= 1 && digits <= 9 && !label[kind + 1 + digits] && kind + 1 + digits < LABEL_SIZE &&
           label_is_kind(label, kind);
}

int label_index(const char *label, const char *kind)
{
    if (!label || !text_starts_with(label, kind) || label[strlen(kind)] != '#')
        return -1;
    return (int)strtol(label + strlen(kind) + 1, NULL, 10);
}

int label_pick(const char *kind, bool has_such_labels, const char *label, unsigned number)
{
    if (has_such_labels)
        return label_index(label, kind);
    bool is_picked =
        text_equal(kind, "thread") || text_equal(kind, "worker-thread") || (!number && text_equal(kind, "main-thread"));
    return is_picked ? (int)number : -1;
}
