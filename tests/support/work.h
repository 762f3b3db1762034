/* work.h: known amounts of work for the calling thread, and ways to run a test as someone else. */
#ifndef TESTS_SUPPORT_WORK_H
#define TESTS_SUPPORT_WORK_H

#include <stdbool.h>
#include <stddef.h>

/* A sanitizer takes faults of its own, so under one a count of faults is only checked to be at least the work's. */
#ifdef HWTALLY_SANITIZE
enum {
    FAULTS_ARE_EXACT = false
};
#else
enum {
    FAULTS_ARE_EXACT = true
};
#endif

#define assert_faults(count, pages) assert_in_range(count, pages, FAULTS_ARE_EXACT ? (pages) : (pages) + 200)

/* Fresh pages, none of them touched. */
void *work_map(size_t pages);
/* Takes exactly that many page faults, in user mode. */
void work_touch(size_t pages);
/* Leaves the CPU at least that many times. */
void work_sleep(unsigned times);
/* Moves to another CPU that many times, and stays bound to the last. Gives false if there is only one. */
bool work_hop(unsigned times);
void work_unbind(void);
void work_spin(double seconds);

/* The thread's switches so far, by getrusage. */
long work_switches(void);

/* Leaves root for the user `nobody`; any other user stays who they are. */
void become_ordinary_user(void);
/* Runs `body` in a forked child, and fails the test if it fails there. */
void run_in_child(void (*body)(void *), void *data);

#endif
