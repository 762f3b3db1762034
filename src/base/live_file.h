/* live_file.h: looking after a file that is written to for a long time. */
#ifndef BASE_LIVE_FILE_H
#define BASE_LIVE_FILE_H

#include <stdbool.h>

/* The command claims a recording before anything runs, and the library's writer once it starts on it. */
enum claimant {
    CLAIMANT_COMMAND,
    CLAIMANT_WRITER
};

/* Gives false if another of that kind has the file. It never waits, and a file system without locks goes without. */
bool live_file_claim(int fd, enum claimant claimant);
/* Closing does the same, unless a forked child still has the descriptor. */
void live_file_release(int fd, enum claimant claimant);

/* If the file has been removed, as `make clean` may, puts a copy at `path`, which `fd` then stands for.
 * Gives 0 or an errno. */
int live_file_restore(int fd, const char *path);

#endif
