/* child.h: taking a figure in a process of its own, as root or as an ordinary user. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include <stdbool.h>

/* Leaves root for the user `nobody`. Ends the process if it cannot. */
void child_become_ordinary_user(void);

/* So that no case pays for counters that another has left running. Ends the benchmark if the case fails. */
double child_measure(double (*measure)(void), bool as_ordinary_user);

/* Takes two figures in seconds, in turn and many times, and reports the median of their ratios. */
void child_compare(const char *what, double (*ours)(void), double (*peer)(void), double most, bool as_user);

/* Keeps perf events in use: the first one after a pause costs the kernel 10 ms, and is nobody's fault. */
void child_warm_kernel(void);

#endif
