/* phases SEED USER_MS USER_MS KERNEL_MS KERNEL_MS: works for a second, by turns in user and in kernel mode, and prints
 * its cycles in user mode. The length of each phase is drawn between the two bounds for its mode.
 *
 * The cycle counter takes no general slot. On this PMU a cycle is 1 ns, and every instruction takes equally long.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <time.h>

#include "known.h"

static double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void work_until(double end_ms, bool in_kernel, int zeros)
{
    static char buffer[16384];

    while (now_ms() < end_ms)
        if (in_kernel)
            require(read(zeros, buffer, sizeof buffer) > 0, "/dev/zero");
        else
            run_instructions(4000);
}

int main(int argc, char **argv)
{
    int truth = open_pinned((struct perf_event_attr){.config = ARM_CPU_CYCLES, .exclude_kernel = 1}, 0, -1);
    int zeros = open("/dev/zero", O_RDONLY);
    double end_ms = now_ms() + 1000;

    require(argc == 6, "usage: phases SEED USER_MS USER_MS KERNEL_MS KERNEL_MS");
    srandom((unsigned)strtoul(argv[1], NULL, 10));
    for (bool in_kernel = random() % 2; now_ms() < end_ms; in_kernel = !in_kernel) {
        double shortest = strtod(argv[in_kernel ? 4 : 2], NULL), longest = strtod(argv[in_kernel ? 5 : 3], NULL);
        double until_ms = now_ms() + shortest + (longest - shortest) * (double)random() / RAND_MAX;
        work_until(until_ms < end_ms ? until_ms : end_ms, in_kernel, zeros);
    }
    printf("%" PRIu64 "\n", read_pinned(truth));
    return 0;
}
