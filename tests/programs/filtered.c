/* filtered ANSWER COMMAND...: runs a command under a seccomp filter, as a container does.
 * ANSWER is what perf_event_open gets: EPERM, ENOSYS or EACCES; with `allow` the filter lets it through. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned action_for(const char *answer)
{
    if (strcmp(answer, "allow") == 0)
        return SECCOMP_RET_ALLOW;
    return SECCOMP_RET_ERRNO | (strcmp(answer, "ENOSYS") == 0   ? ENOSYS
                                : strcmp(answer, "EACCES") == 0 ? EACCES
                                                                : EPERM);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 98;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action_for(argv[1])),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof steps[0], steps};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        execvp(argv[2], argv + 2);
    perror("filtered");
    return 99;
}
