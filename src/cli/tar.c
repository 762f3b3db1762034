#include "cli/tar.h"

#include <string.h>
#include <time.h>

enum {
    BLOCK = 512,
    NAME_SIZE = 100,
    PAX_TYPE = 'x'
};

struct header {
    char name[NAME_SIZE], mode[8], uid[8], gid[8], size[12], time[12], checksum[8], type;
    char target[NAME_SIZE], magic[6], version[2], user[32], group[32], major[8], minor[8], prefix[155], padding[12];
};

static const char zeros[BLOCK];

static void put_octal(char *field, size_t size, unsigned long long number)
{
    for (size_t i = size - 1; i-- > 0; number /= 8)
        field[i] = (char)('0' + number % 8);
}

static void put_header(FILE *file, const char *name, char type, unsigned mode, size_t size, const char *target,
                       size_t target_length)
{
    struct header header = {.type = type, .magic = "ustar", .version = {'0', '0'}};
    unsigned sum = 0;

    memcpy(header.name, name, strnlen(name, NAME_SIZE));
    memcpy(header.target, target, target_length < NAME_SIZE ? target_length : NAME_SIZE);
    put_octal(header.mode, sizeof header.mode, mode);
    put_octal(header.uid, sizeof header.uid, 0);
    put_octal(header.gid, sizeof header.gid, 0);
    put_octal(header.size, sizeof header.size, size);
    put_octal(header.time, sizeof header.time, (unsigned long long)time(NULL));
    memset(header.checksum, ' ', sizeof header.checksum);
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const unsigned char *)&header)[i];
    header.checksum[6] = '\0';
    put_octal(header.checksum, 7, sum);
    fwrite(&header, sizeof header, 1, file);
}

static void pad(FILE *file, size_t length)
{
    fwrite(zeros, 1, (BLOCK - length % BLOCK) % BLOCK, file);
}

/* A record is "LENGTH KEY=VALUE\n", and its length counts its own digits. */
static size_t record_length(const char *key, size_t value_length)
{
    size_t rest = strlen(key) + value_length + strlen(" =\n"), length = rest;

    while (length != rest + (size_t)snprintf(NULL, 0, "%zu", length))
        length++;
    return length;
}

static void put_long_names(FILE *file, const char *name, const char *target, size_t target_length)
{
    size_t of_name = strlen(name) > NAME_SIZE ? record_length("path", strlen(name)) : 0;
    size_t of_target = target_length > NAME_SIZE ? record_length("linkpath", target_length) : 0;

    if (of_name + of_target == 0)
        return;
    put_header(file, "PaxHeader", PAX_TYPE, 0644, of_name + of_target, "", 0);
    if (of_name)
        fprintf(file, "%zu path=%s\n", of_name, name);
    if (of_target)
        fprintf(file, "%zu linkpath=%.*s\n", of_target, (int)target_length, target);
    pad(file, of_name + of_target);
}

void tar_add(FILE *file, const char *name, enum tar_type type, unsigned mode, const char *bytes, size_t length)
{
    const char *target = type == TAR_LINK ? bytes : "";
    size_t target_length = type == TAR_LINK ? length : 0, size = type == TAR_FILE ? length : 0;

    put_long_names(file, name, target, target_length);
    put_header(file, name, (char)type, mode, size, target, target_length);
    if (size)
        fwrite(bytes, 1, size, file);
    pad(file, size);
}

void tar_end(FILE *file)
{
    fwrite(zeros, 1, BLOCK, file);
    fwrite(zeros, 1, BLOCK, file);
}
