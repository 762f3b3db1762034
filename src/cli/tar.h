/* tar.h: writing a POSIX tar file, which names no user and no group. */
#ifndef CLI_TAR_H
#define CLI_TAR_H

#include <stdio.h>

enum tar_type {
    TAR_FILE = '0',
    TAR_LINK = '2',
    TAR_FOLDER = '5'
};

/* `bytes` are a file's content or a link's target. Errors are left in the stream. */
void tar_add(FILE *file, const char *name, enum tar_type type, unsigned mode, const char *bytes, size_t length);
void tar_end(FILE *file);

#endif
