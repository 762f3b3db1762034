/* end_watch.h: when a process ends. A tick that waits for a GPU would otherwise add its wait to the duration, so then a
 * thread of ours does nothing but note the time. */
#ifndef MEASURE_END_WATCH_H
#define MEASURE_END_WATCH_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct end_watch {
    int fd;      /* readable once the process has ended; -1 if not open, and before Linux 5.3 */
    int stop_fd; /* -1 without a thread */
    pthread_t thread;
    uint32_t process;
    _Atomic uint64_t ended_ns; /* 0 until the thread has seen it */
};

#define END_WATCH_CLOSED ((struct end_watch){.fd = -1, .stop_fd = -1})

/* What cannot be had is done without. */
void end_watch_open(struct end_watch *watch, pid_t pid, bool with_thread);
void end_watch_close(struct end_watch *watch);

#endif
