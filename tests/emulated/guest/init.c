/* init.c: the guest's first process. It runs the commands that arrive on the console, one at a time.
 *
 * A request is the line "UID COUNT", then COUNT arguments that each end with a zero byte. The answer is the line
 * "STATUS STDOUT_BYTES STDERR_BYTES", then those bytes. Output waits in files, so the console disturbs no count.
 */
#include <fcntl.h>
#include <grp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
    MOST_ARGUMENTS = 256
};

struct request {
    uid_t uid;
    char *argv[MOST_ARGUMENTS + 1];
};

static bool read_request(struct request *request)
{
    char line[64], *rest;

    for (char **argument = request->argv; *argument; argument++)
        free(*argument);
    *request = (struct request){0};
    if (!fgets(line, sizeof line, stdin))
        return false;
    request->uid = (uid_t)strtoul(line, &rest, 10);
    size_t count = strtoul(rest, NULL, 10);
    for (size_t i = 0; i < count && i < MOST_ARGUMENTS; i++)
        if (getdelim(&request->argv[i], &(size_t){0}, '\0', stdin) < 0)
            return false;
    return count > 0 && count <= MOST_ARGUMENTS;
}

static void become(const struct request *request, int out, int err)
{
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    if (!setgroups(0, NULL) && !setgid(request->uid) && !setuid(request->uid))
        execvp(request->argv[0], request->argv);
    perror(request->argv[0]);
    _exit(127);
}

static void send_and_close(int fd)
{
    char buffer[4096];

    lseek(fd, 0, SEEK_SET);
    for (ssize_t size; (size = read(fd, buffer, sizeof buffer)) > 0;)
        fwrite(buffer, 1, (size_t)size, stdout);
    close(fd);
}

static bool answer(const struct request *request)
{
    int out = open("/stdout", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), status;
    int err = open("/stderr", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    pid_t child = fork();

    if (child == 0)
        become(request, out, err);
    if (child < 0 || waitpid(child, &status, 0) != child)
        return false;
    printf("%d %ld %ld\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
           (long)lseek(out, 0, SEEK_END), (long)lseek(err, 0, SEEK_END));
    send_and_close(out);
    send_and_close(err);
    return fflush(stdout) == 0;
}

static bool set_up(void)
{
    struct termios raw;

    if (mount("proc", "/proc", "proc", 0, NULL) || mount("sysfs", "/sys", "sysfs", 0, NULL) ||
        mount("devtmpfs", "/dev", "devtmpfs", 0, NULL) || chdir("/tmp") || setenv("PATH", "/bin", 1) ||
        setenv("HOME", "/tmp", 1) || tcgetattr(STDIN_FILENO, &raw))
        return false;
    cfmakeraw(&raw);
    return !tcsetattr(STDIN_FILENO, TCSANOW, &raw) && puts("\nready for requests") >= 0 && !fflush(stdout);
}

int main(void)
{
    static struct request request;

    for (bool is_well = set_up(); is_well;)
        is_well = read_request(&request) && answer(&request);
    perror("init");
    tcdrain(STDERR_FILENO);
    return reboot(RB_POWER_OFF);
}
