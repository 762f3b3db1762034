/* launcher.h: what the launcher of a parallel job has left in the environment. No MPI is linked. */
#ifndef BASE_LAUNCHER_H
#define BASE_LAUNCHER_H

struct launcher {
    int rank;           /* -1 without a launcher */
    int rank_count;     /* 0 if not known */
    const char *job;    /* the batch system's; or NULL */
    const char *launch; /* tells one launch of that job from the next; or NULL */
};

struct launcher launcher_find(void);

#endif
