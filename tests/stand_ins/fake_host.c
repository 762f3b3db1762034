/* fake_host.c: preloaded, it gives the machine the name in FAKE_HOST. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
    const char *host = getenv("FAKE_HOST");
    int result = (int)syscall(SYS_uname, name);

    if (result == 0 && host)
        snprintf(name->nodename, sizeof name->nodename, "%s", host);
    return result;
}
