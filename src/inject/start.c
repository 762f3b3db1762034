/* start.c: part of the shared library alone, since the command must not measure itself for HWTALLY_METRICS. */
#include "measure/regions/guest.h"

__attribute__((constructor)) static void start(void)
{
    struct caller_state caller = caller_save();

    guest_start_early();
    caller_restore(caller);
}
