/* capture.h: `hwtally doctor --capture`: packs the files that the sources read, so that --root can replay them. */
#ifndef CLI_CAPTURE_H
#define CLI_CAPTURE_H

#include "cli/cli.h"

struct capture {
    const char *path;
    FILE *file; /* NULL once it is complete */
    struct {
        void *(*open)(int fd, const char *mode);
        int (*write)(void *stream, const void *bytes, unsigned length);
        int (*close)(void *stream);
    } gzip; /* zlib's, or NULL for a plain tar file */
};

/* Creates the file, and from now on notes what is read. Call it before the context has read anything. */
int capture_start(struct capture *capture, const char *path, struct hwtally *tally, struct hwtally_error *error);
/* Tries every metric, writes the file, and says so on standard error. */
int capture_finish(struct capture *capture, struct hwtally *tally, struct arena *arena, struct hwtally_error *error);
/* Removes the file unless it is complete. A zeroed capture may be closed. */
void capture_close(struct capture *capture);

#endif
