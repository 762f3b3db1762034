/* disk.h: the file under SQLite.
 *
 * SQLite's own file layer makes a writer wait for readers, needs locks or shared memory, and after a kill leaves a file
 * that only someone with write access can open. This one relies on recordings growing at their ends: new pages are
 * written first, and become visible with the overwriting of one old page, which a kill cannot split. Only a change to
 * several old pages takes a journal. */
#ifndef STORE_DISK_H
#define STORE_DISK_H

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/arena.h"
#include "store/sqlite.h"

enum {
    DISK_PAGE_SIZE = 4096,
    DISK_HEADER_SIZE = 100
};

struct page {
    uint32_t number; /* from 1 */
    unsigned char *bytes;
};

struct disk {
    sqlite3_vfs vfs; /* registered under `vfs_name` while the file is open */
    char vfs_name[32];
    int fd;
    int cause; /* the errno of the first failure */
    bool is_writable;
    struct arena arena;
    char *journal_path;
    char *real_path; /* a writer's */
    uint64_t size, published_size, size_limit;
    /* Pages that stand in for those of the file: a writer's changes to old pages, or what a reader found in a journal.
     */
    LIST_OF(struct page) held;
    size_t buffer_count; /* so many places of `held` have bytes, which are used again */

    /* As a reader found them. */
    unsigned char header[DISK_HEADER_SIZE];
    struct stat status;
    bool had_journal;
};

/* Call disk_close after these, even if they fail. */
int disk_create(struct disk *disk, const char *path, struct hwtally_error *error);
int disk_open(struct disk *disk, const char *path, struct hwtally_error *error);
/* Makes all that SQLite has committed visible at once. On failure `cause` says why. */
bool disk_publish(struct disk *disk);
/* Puts a writer's file back if it has been removed. On failure `cause` says why. */
bool disk_restore(struct disk *disk);
/* Whether a writer has been at work since disk_open. */
bool disk_has_changed(const struct disk *disk);
/* Drops what was not published. Gives false if the file system only now reports a failed write. */
bool disk_close(struct disk *disk);

static inline uint32_t big_endian_get(const unsigned char *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

/* ---- For the parts of this layer ---- */

/* Gives how many bytes there were, or -1. */
ssize_t disk_read_at(int fd, void *bytes, size_t length, uint64_t offset);
/* Gives 0 or an errno. */
int disk_write_at(const struct disk *disk, int fd, const void *bytes, size_t length, uint64_t offset);
bool disk_hold(struct disk *disk, uint32_t number, const void *bytes);

/* Saves what the held pages will replace, as a rollback journal that any SQLite honours. False if it cannot. */
bool journal_write(const struct disk *disk);
/* Holds the pages of a journal, if there is one, so that the file reads as it was before. False without memory. */
bool journal_read(struct disk *disk);

bool vfs_register(struct disk *disk);

#endif
