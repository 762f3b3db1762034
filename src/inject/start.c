/* start.c: part of the shared library alone, since the command must not measure itself for HWTALLY_METRICS. */
#include <errno.h>

#include "measure/regions/guest.h"

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;

    guest_start_early();
    errno = saved_errno;
}
