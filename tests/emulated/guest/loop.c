/* loop COUNT [GROWTH]: runs COUNT instructions. With GROWTH, each run in this folder adds that many to the next. */
#include <fcntl.h>

#include "known.h"

static uint64_t count_this_run(void)
{
    int fd = open("runs", O_WRONLY | O_CREAT | O_APPEND, 0666);

    require(fd >= 0 && write(fd, "", 1) == 1, "runs");
    return (uint64_t)lseek(fd, 0, SEEK_END);
}

int main(int argc, char **argv)
{
    require(argc >= 2, "usage: loop COUNT [GROWTH]");
    run_instructions(strtoull(argv[1], NULL, 10) + (argc > 2 ? count_this_run() * strtoull(argv[2], NULL, 10) : 0));
    return 0;
}
