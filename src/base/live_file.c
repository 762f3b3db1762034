#include "base/live_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_CLAIM_BYTE = 0x40000200, /* past those that SQLite locks */
    COPY_BYTES = 1 << 24
};

static bool set_lock(int fd, enum claimant claimant, short type)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = FIRST_CLAIM_BYTE + claimant, .l_len = 1};

    return fcntl(fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool live_file_claim(int fd, enum claimant claimant)
{
    return set_lock(fd, claimant, F_WRLCK);
}

void live_file_release(int fd, enum claimant claimant)
{
    set_lock(fd, claimant, F_UNLCK);
}

static int copy_to(int from, const char *path, mode_t mode, int fd)
{
    int to = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    ssize_t sent;

    if (to < 0)
        return errno;
    while ((sent = sendfile(to, from, NULL, COPY_BYTES)) > 0 || (sent < 0 && errno == EINTR))
        continue;
    int cause = sent < 0 || dup3(to, fd, O_CLOEXEC) < 0 ? errno : 0;
    close(to);
    return cause;
}

int live_file_restore(int fd, const char *path)
{
    struct stat status, there;
    char own_path[32];

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink)
        return 0;
    if (stat(path, &there) == 0 && there.st_dev == status.st_dev && there.st_ino == status.st_ino)
        return 0;                                                /* some file systems count no links at all */
    snprintf(own_path, sizeof own_path, "/proc/self/fd/%d", fd); /* `fd` may be for writing only */
    int from = open(own_path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return errno;
    int cause = copy_to(from, path, status.st_mode & 0777, fd);
    close(from);
    return cause;
}
