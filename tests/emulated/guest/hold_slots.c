/* hold_slots COUNT COMMAND...: runs COMMAND while pinned events of the CPU hold slots, as the NMI watchdog's does. */
#include "known.h"

int main(int argc, char **argv)
{
    require(argc >= 3, "usage: hold_slots COUNT COMMAND...");
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        read_pinned(open_pinned((struct perf_event_attr){.config = ARM_INST_RETIRED}, -1, 0));
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
