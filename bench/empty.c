#include "empty.h"

void empty_begin(const char *name)
{
    (void)name;
}

void empty_end(const char *name)
{
    (void)name;
}
