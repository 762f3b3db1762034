/* vfs.c: shows a disk to SQLite as a file system with one file. SQLite never sees the path, so any path will do. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "store/disk.h"

struct open_file {
    sqlite3_file base;
    struct disk *disk;
};

static struct disk *disk_of(sqlite3_file *file)
{
    return ((struct open_file *)file)->disk;
}

static int read_bytes(sqlite3_file *file, void *bytes, int length, sqlite3_int64 offset)
{
    struct disk *disk = disk_of(file);
    sqlite3_int64 within = offset % DISK_PAGE_SIZE;

    for (size_t i = 0; i < disk->held.count && within + length <= DISK_PAGE_SIZE; i++) {
        if (disk->held.at[i].number == offset / DISK_PAGE_SIZE + 1) {
            memcpy(bytes, disk->held.at[i].bytes + within, (size_t)length);
            return SQLITE_OK;
        }
    }
    ssize_t got = disk_read_at(disk->fd, bytes, (size_t)length, (uint64_t)offset);
    if (got < 0) {
        disk->cause = errno;
        return SQLITE_IOERR_READ;
    }
    memset((char *)bytes + got, 0, (size_t)(length - got));
    return got == length ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_page(sqlite3_file *file, const void *bytes, int length, sqlite3_int64 offset)
{
    struct disk *disk = disk_of(file);
    uint64_t start = (uint64_t)offset;

    if (disk->cause || length != DISK_PAGE_SIZE || start % DISK_PAGE_SIZE)
        return SQLITE_IOERR_WRITE;
    if (start + DISK_PAGE_SIZE > disk->size)
        disk->size = start + DISK_PAGE_SIZE;
    if (start && start >= disk->published_size)
        disk->cause = disk_write_at(disk, disk->fd, bytes, DISK_PAGE_SIZE, start);
    else if (!disk_hold(disk, (uint32_t)(start / DISK_PAGE_SIZE + 1), bytes))
        disk->cause = ENOMEM;
    return disk->cause ? SQLITE_IOERR_WRITE : SQLITE_OK;
}

static int get_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)disk_of(file)->size;
    return SQLITE_OK;
}

static int get_traits(sqlite3_file *file)
{
    /* A reader's SQLite then looks for no journal or log of its own accord. */
    return disk_of(file)->is_writable ? SQLITE_IOCAP_POWERSAFE_OVERWRITE : SQLITE_IOCAP_IMMUTABLE;
}

static int get_sector_size(sqlite3_file *file)
{
    (void)file;
    return DISK_PAGE_SIZE;
}

static int close_nothing(sqlite3_file *file)
{
    (void)file;
    return SQLITE_OK;
}

static int never_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    (void)file, (void)size;
    return SQLITE_IOERR_TRUNCATE;
}

static int skip_lock_or_sync(sqlite3_file *file, int level)
{
    (void)file, (void)level;
    return SQLITE_OK;
}

static int find_no_lock(sqlite3_file *file, int *is_locked)
{
    (void)file;
    *is_locked = 0;
    return SQLITE_OK;
}

static int know_no_control(sqlite3_file *file, int operation, void *argument)
{
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = close_nothing,
        .xRead = read_bytes,
        .xWrite = write_page,
        .xTruncate = never_truncate,
        .xSync = skip_lock_or_sync,
        .xFileSize = get_size,
        .xLock = skip_lock_or_sync,
        .xUnlock = skip_lock_or_sync,
        .xCheckReservedLock = find_no_lock,
        .xFileControl = know_no_control,
        .xSectorSize = get_sector_size,
        .xDeviceCharacteristics = get_traits,
    };

    (void)name;
    file->pMethods = NULL;
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return SQLITE_CANTOPEN;
    *(struct open_file *)file = (struct open_file){.base.pMethods = &methods, .disk = vfs->pAppData};
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

static int delete_nothing(sqlite3_vfs *vfs, const char *name, int syncs)
{
    (void)vfs, (void)name, (void)syncs;
    return SQLITE_OK;
}

static int find_no_file(sqlite3_vfs *vfs, const char *name, int flags, int *exists)
{
    (void)vfs, (void)name, (void)flags;
    *exists = 0;
    return SQLITE_OK;
}

static int keep_name(sqlite3_vfs *vfs, const char *name, int size, char *full_name)
{
    (void)vfs;
    snprintf(full_name, (size_t)size, "%s", name);
    return SQLITE_OK;
}

bool vfs_register(struct disk *disk)
{
    const sqlite3_vfs *usual = sqlite.vfs_find(NULL);

    if (!usual)
        return false;
    snprintf(disk->vfs_name, sizeof disk->vfs_name, "hwtally-%p", (void *)disk);
    disk->vfs = (sqlite3_vfs){
        .iVersion = 1,
        .szOsFile = sizeof(struct open_file),
        .mxPathname = 64,
        .zName = disk->vfs_name,
        .pAppData = disk,
        .xOpen = open_file,
        .xDelete = delete_nothing,
        .xAccess = find_no_file,
        .xFullPathname = keep_name,
        .xRandomness = usual->xRandomness,
        .xSleep = usual->xSleep,
        .xCurrentTime = usual->xCurrentTime,
    };
    return sqlite.vfs_register(&disk->vfs, false) == SQLITE_OK;
}
