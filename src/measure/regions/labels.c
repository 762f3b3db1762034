#include "measure/regions/labels.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/identity.h"
#include "base/text.h"
#include "measure/context.h"
#include "measure/regions/guest.h"

#define MEMFD_NAME "hwtally-labels"

enum {
    MOST_IN_MEMFD = 1 << 16 /* later ones take the place of the oldest */
};

/* ---- Giving one ---- */

struct label_store {
    uint32_t process;
    int fd;
    ino_t inode; /* to notice that the program has closed the descriptor, and may be using its number */
    _Atomic uint32_t count;
    struct label_store *earlier; /* which another thread may still be using */
};

static struct label_store *own_store(void)
{
    static struct label_store *_Atomic the_store;
    struct label_store *known = the_store, *made;
    struct stat status;

    if (known && known->process == identity_now().process && fstat(known->fd, &status) == 0 &&
        status.st_ino == known->inode && !status.st_nlink)
        return known;
    int fd = memfd_create(MEMFD_NAME, MFD_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0 || !(made = malloc(sizeof *made))) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    *made = (struct label_store){identity_now().process, fd, status.st_ino, 0, known};
    if (atomic_compare_exchange_strong(&the_store, &known, made))
        return made;
    close(fd);
    free(made);
    return known;
}

static void tell_command(const struct label_record *record)
{
    const char *folder = guest_folder();
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/labels", folder ? folder : "");
    int fd = folder && *folder ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (fd < 0)
        return;
    if (file_may_grow_to((size_t)lseek(fd, 0, SEEK_END) + sizeof *record))
        (void)!write(fd, record, sizeof *record);
    close(fd);
}

static bool keep_in_memfd(const struct label_record *record)
{
    struct label_store *store = own_store();

    if (!store)
        return false;
    size_t offset = store->count++ % MOST_IN_MEMFD * sizeof *record;
    errno = EFBIG;
    return file_may_grow_to(offset + sizeof *record) && pwrite(store->fd, record, sizeof *record, (off_t)offset) > 0;
}

int hwtally_label_thread(const char *label, struct hwtally_error *error)
{
    struct label_record record = {getpid(), gettid(), clock_now_ns(), ""};

    if (!label)
        return FAIL_NULL(error, __func__);
    if (!label_is_valid(label))
        return FAIL(error, HWTALLY_ERROR_INVALID,
                    "Write it as KIND-thread#N in up to 47 bytes, as in worker-thread#3 or io-thread#0.",
                    "'%.100s' is not a thread's label", label);
    memcpy(record.label, label, strlen(label));
    struct caller_state caller = caller_save();
    tell_command(&record);
    int code = keep_in_memfd(&record)
                   ? 0
                   : FAIL(error, HWTALLY_ERROR_SYSTEM, "Check the limits on memory and files with `ulimit -a`.",
                          "cannot keep a thread's label: %s", strerror(errno));
    caller_restore(caller);
    return code;
}

/* ---- Finding them ---- */

/* A forked child still has its parent's, whose records have the parent's id. */
static int open_if_own(int folder, const char *name, pid_t pid)
{
    struct label_record first;
    char link[64] = "";

    if (readlinkat(folder, name, link, sizeof link - 1) < 0 || !text_equal(link, "/memfd:" MEMFD_NAME " (deleted)"))
        return -1;
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || (pread(fd, &first, sizeof first, 0) == sizeof first && first.pid == pid))
        return fd;
    close(fd);
    return -1;
}

int labels_open(pid_t pid)
{
    char path[32];
    int fd = -1;

    pid = pid ? pid : getpid();
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && fd < 0 && (entry = readdir(listing));)
        fd = open_if_own(dirfd(listing), entry->d_name, pid);
    if (listing)
        closedir(listing);
    return fd;
}

static int compare_records(const void *a, const void *b)
{
    const struct label_record *x = a, *y = b;

    return x->tid != y->tid ? (x->tid > y->tid) - (x->tid < y->tid)
                            : (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns);
}

bool labels_read(struct labels *labels, int fd, struct arena *arena)
{
    struct label_record records[64];
    ssize_t got;

    for (off_t at = 0; fd >= 0 && (got = pread(fd, records, sizeof records, at)) > 0; at += (off_t)sizeof records)
        for (size_t i = 0; i < (size_t)got / sizeof *records; i++) {
            records[i].label[LABEL_SIZE - 1] = '\0';
            if (label_is_valid(records[i].label) && !LIST_PUSH(arena, labels, records[i]))
                return false;
        }
    if (labels->count)
        qsort(labels->at, labels->count, sizeof *labels->at, compare_records);
    return true;
}

const char *labels_find(const struct labels *labels, pid_t tid, uint64_t from_ns, uint64_t until_ns)
{
    struct label_record last = {.tid = tid, .time_ns = until_ns ? until_ns : UINT64_MAX};
    size_t low = 0, high = labels->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_records(&labels->at[middle], &last) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct label_record *found = low ? &labels->at[low - 1] : NULL;
    return found && found->tid == tid && found->time_ns >= from_ns ? found->label : NULL;
}
