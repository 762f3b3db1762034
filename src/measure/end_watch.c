#include "measure/end_watch.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/identity.h"
#include "base/thread.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

static void *note_end(void *data)
{
    struct end_watch *watch = data;
    struct pollfd fds[] = {{.fd = watch->fd, .events = POLLIN}, {.fd = watch->stop_fd, .events = POLLIN}};

    if (poll(fds, 2, -1) > 0 && fds[0].revents)
        watch->ended_ns = clock_now_ns();
    return NULL;
}

void end_watch_open(struct end_watch *watch, pid_t pid, bool with_thread)
{
    watch->fd = (int)syscall(SYS_pidfd_open, pid, 0);
    watch->process = identity_now().process;
    watch->stop_fd = watch->fd >= 0 && with_thread ? eventfd(0, EFD_CLOEXEC) : -1;
    if (watch->stop_fd >= 0 && thread_start(&watch->thread, note_end, watch) != 0) {
        close(watch->stop_fd);
        watch->stop_fd = -1;
    }
}

void end_watch_close(struct end_watch *watch)
{
    if (watch->stop_fd >= 0 && watch->process == identity_now().process) {
        eventfd_write(watch->stop_fd, 1);
        pthread_join(watch->thread, NULL);
    }
    if (watch->stop_fd >= 0)
        close(watch->stop_fd);
    if (watch->fd >= 0)
        close(watch->fd);
    *watch = END_WATCH_CLOSED;
}
