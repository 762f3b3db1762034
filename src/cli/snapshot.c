/* A file is copied at the moment when a source reads it, and on that thread. So a sleeping GPU, whose sensors no source
 * reads, is not woken, and a file that hangs holds up only the thread that would have hung anyway. */
#include "cli/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum {
    MOST_LINKS = 40,
    FIRST_ROOM = 1 << 14,
    MOST_BYTES = 16 << 20
};

static bool has_content(struct snapshot *snapshot, const char *path)
{
    pthread_mutex_lock(&snapshot->lock);
    const struct snapshot_entry *entry = map_get(&snapshot->by_path, path);
    bool has = entry && entry->bytes;
    pthread_mutex_unlock(&snapshot->lock);
    return has;
}

static bool store(struct snapshot *snapshot, struct snapshot_entry seen)
{
    struct arena *arena = &snapshot->arena;
    struct snapshot_entry *entry = map_get(&snapshot->by_path, seen.path);

    if (!entry) {
        entry = ARENA_NEW(arena, struct snapshot_entry, 1);
        if (!entry || !(entry->path = arena_string(arena, seen.path)) ||
            !map_put(&snapshot->by_path, arena, entry->path, entry) || !LIST_PUSH(arena, &snapshot->entries, entry))
            return false;
        entry->type = seen.type;
    }
    if (entry->bytes || !seen.bytes || entry->type != seen.type)
        return true;
    char *bytes = ARENA_NEW(arena, char, seen.length + 1);
    if (!bytes)
        return false;
    entry->bytes = memcpy(bytes, seen.bytes, seen.length);
    entry->length = seen.length;
    entry->cause = seen.cause;
    return true;
}

static void add(struct snapshot *snapshot, struct snapshot_entry seen)
{
    pthread_mutex_lock(&snapshot->lock);
    if (!snapshot->is_finished && *seen.path && !store(snapshot, seen))
        snapshot->is_out_of_memory = true;
    pthread_mutex_unlock(&snapshot->lock);
}

static bool locate(const struct snapshot *snapshot, const char *path, char real[PATH_MAX])
{
    errno = ENAMETOOLONG;
    return snprintf(real, PATH_MAX, "%s%s", snapshot->prefix, path) < PATH_MAX;
}

/* A tree that stands in may link into itself by absolute paths, which would not survive a move. */
static void make_relative(const struct snapshot *snapshot, const char *link, char target[PATH_MAX])
{
    char relative[PATH_MAX] = "";
    size_t length = strlen(snapshot->prefix);

    if (!length || !text_starts_with(target, snapshot->prefix) || target[length] != '/')
        return;
    for (const char *slash = strchr(link + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        text_append(relative, sizeof relative, "../");
    text_append(relative, sizeof relative, "%s", target + length + 1);
    memcpy(target, relative, sizeof relative);
}

/* Adds one name without opening it. Gives its mode, or 0 with errno set. */
static mode_t add_name(struct snapshot *snapshot, const char *path, char target[PATH_MAX])
{
    char real[PATH_MAX];
    struct stat status;

    if (!locate(snapshot, path, real) || lstat(real, &status) != 0)
        return 0;
    if (!S_ISLNK(status.st_mode)) {
        add(snapshot, (struct snapshot_entry){.path = path, .type = S_ISDIR(status.st_mode) ? TAR_FOLDER : TAR_FILE});
        return status.st_mode;
    }
    ssize_t length = readlink(real, target, PATH_MAX - 1);
    if (length <= 0)
        return 0;
    target[length] = '\0';
    make_relative(snapshot, path, target);
    add(snapshot, (struct snapshot_entry){.path = path, .type = TAR_LINK, .bytes = target, .length = strlen(target)});
    return status.st_mode;
}

static void add_closed_folder(struct snapshot *snapshot, const char *path)
{
    add(snapshot, (struct snapshot_entry){.path = path, .type = TAR_FOLDER, .bytes = "", .cause = EACCES});
}

/* Walks a path as the kernel does, adding each name on the way. Gives the mode of what it arrives at, whose path is
 * then in `at`; or 0 if that is not there, or outside the root. */
static mode_t follow(struct snapshot *snapshot, const char *path, char at[PATH_MAX])
{
    char rest[PATH_MAX], target[PATH_MAX];
    mode_t mode = S_IFDIR;
    int links = 0;

    at[0] = '\0';
    snprintf(rest, sizeof rest, "%s", path);
    for (const char *next = rest; *(next += strspn(next, "/"));) {
        const char *name = next;
        size_t length = strcspn(name, "/"), folder_length = strlen(at);
        next += length;
        if (text_span_is(name, length, "."))
            continue;
        if (text_span_is(name, length, "..")) {
            if (!folder_length)
                return 0;
            *strrchr(at, '/') = '\0';
            continue;
        }
        text_append(at, PATH_MAX, "/%.*s", (int)length, name);
        mode = add_name(snapshot, at, target);
        if (mode && !S_ISLNK(mode))
            continue;
        bool is_closed = !mode && errno == EACCES;
        at[folder_length] = '\0';
        if (is_closed)
            add_closed_folder(snapshot, at);
        if (!mode || target[0] == '/' || ++links > MOST_LINKS)
            return 0;
        text_append(target, sizeof target, "%s", next);
        next = memcpy(rest, target, sizeof rest);
        mode = S_IFDIR;
    }
    return mode;
}

/* Gives 0 or an errno. Sizes in /proc and /sys mean nothing, so it reads to the end. */
static int read_whole(int fd, char **bytes, size_t *length)
{
    for (size_t room = 0;;) {
        if (*length == room) {
            room = room ? 2 * room : FIRST_ROOM;
            char *larger = room <= MOST_BYTES ? realloc(*bytes, room) : NULL;
            if (!larger)
                return room <= MOST_BYTES ? ENOMEM : EFBIG;
            *bytes = larger;
        }
        ssize_t got = read(fd, *bytes + *length, room - *length);
        if (got == 0 || (got < 0 && errno != EINTR))
            return got ? errno : 0;
        *length += got > 0 ? (size_t)got : 0;
    }
}

static void add_content(struct snapshot *snapshot, const char *path)
{
    struct snapshot_entry seen = {.path = path, .type = TAR_FILE, .bytes = ""};
    char real[PATH_MAX], *bytes = NULL;
    size_t length = 0;
    int fd = locate(snapshot, path, real) ? open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW) : -1;

    seen.cause = fd >= 0 ? read_whole(fd, &bytes, &length) : errno == EPERM ? EACCES : errno;
    if (!seen.cause && bytes) {
        seen.bytes = bytes;
        seen.length = length;
    }
    add(snapshot, seen);
    free(bytes);
    if (fd >= 0)
        close(fd);
}

static void add_listing(struct snapshot *snapshot, const char *path)
{
    char inner[PATH_MAX], target[PATH_MAX];
    struct arena scratch = {0};
    struct string_list names;

    if (!root_list(&(struct root){.prefix = snapshot->prefix}, &scratch, &names, "%s/.", path) && errno == EACCES)
        add_closed_folder(snapshot, path);
    for (size_t i = 0; i < names.count; i++) {
        if (snprintf(inner, sizeof inner, "%s/%s", path, names.at[i]) < PATH_MAX &&
            !add_name(snapshot, inner, target) && errno == EACCES)
            add_closed_folder(snapshot, path);
    }
    add(snapshot, (struct snapshot_entry){.path = path, .type = TAR_FOLDER, .bytes = ""});
    arena_free(&scratch);
}

static void note(struct root_watcher *watcher, enum root_use use, const char *path)
{
    struct snapshot *snapshot = (struct snapshot *)watcher;
    char at[PATH_MAX];
    mode_t mode = follow(snapshot, path, at);

    if (use == ROOT_LOOK || has_content(snapshot, at))
        return;
    if (S_ISREG(mode))
        add_content(snapshot, at);
    else if (S_ISDIR(mode))
        add_listing(snapshot, at);
}

int snapshot_start(struct snapshot *snapshot, struct root *root, struct hwtally_error *error)
{
    char real[PATH_MAX] = "/";

    if (*root->prefix && !realpath(root->prefix, real))
        return FAIL(error, HWTALLY_ERROR_NOT_FOUND, "Name a folder that holds proc/ and sys/.",
                    "cannot use %.300s as the root: %s", root->prefix, strerror(errno));
    *snapshot = (struct snapshot){.watcher.note = note};
    snapshot->prefix = arena_string(&snapshot->arena, text_equal(real, "/") ? "" : real);
    if (!snapshot->prefix)
        return FAIL_NO_MEMORY(error);
    pthread_mutex_init(&snapshot->lock, NULL);
    root->watcher = &snapshot->watcher;
    return 0;
}

int snapshot_finish(struct snapshot *snapshot, struct hwtally_error *error)
{
    pthread_mutex_lock(&snapshot->lock);
    snapshot->is_finished = true;
    pthread_mutex_unlock(&snapshot->lock);
    return snapshot->is_out_of_memory ? FAIL_NO_MEMORY(error) : 0;
}
