/* annotated STEP...: NVTX calls around a known amount of work. It prints what each push and pop returns.
 *
 *   push NAME, wpush NAME, pop   in the default domain
 *   domain NAME, wdomain NAME    makes a domain, for the steps below; "" is the default
 *   event NAME, wevent NAME, registered NAME, wregistered NAME, blank, null, dpop
 *   name NAME, wname NAME        names this thread
 *   begin NAME, end NAME         hwtally's own calls, if built with WITH_HWTALLY
 *   store N                      stores N times to the word at 0x50000000
 *   touch N                      writes to N fresh pages
 *   threads N, child             does the remaining steps on N new threads, or in a child and then here too
 */
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef WITH_NVIDIA_HEADERS
#include <nvtx3/nvToolsExt.h>
#define EVENT(form, member, value)                                                                                     \
    (&(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, .color = 0xff00ff00, .messageType = (form), \
                              .message.member = (value)})
#else
#include "own_nvtx.h"
#endif
#ifdef WITH_HWTALLY
#include <hwtally.h>
#endif

#define IS(step) (strcmp(*steps, step) == 0)

static volatile long *word;

static void touch(size_t pages)
{
    size_t page = (size_t)getpagesize();
    volatile char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
}

static void say(int level)
{
    char line[16];

    (void)!write(STDOUT_FILENO, line, (size_t)snprintf(line, sizeof line, "%d\n", level));
}

static void take_named_step(char **steps, nvtxDomainHandle_t *domain)
{
    char *name = steps[1];
    wchar_t wide[64] = {0};

    mbstowcs(wide, name, 63);
    if (IS("push"))
        say(nvtxRangePushA(name));
    else if (IS("wpush"))
        say(nvtxRangePushW(wide));
    else if (IS("domain"))
        *domain = *name ? nvtxDomainCreateA(name) : NULL;
    else if (IS("wdomain"))
        *domain = nvtxDomainCreateW(wide);
    else if (IS("event"))
        say(*domain ? nvtxDomainRangePushEx(*domain, EVENT(1, ascii, name)) : nvtxRangePushEx(EVENT(1, ascii, name)));
    else if (IS("wevent"))
        say(nvtxDomainRangePushEx(*domain, EVENT(2, unicode, wide)));
    else if (IS("registered"))
        say(nvtxDomainRangePushEx(*domain, EVENT(3, registered, nvtxDomainRegisterStringA(*domain, name))));
    else if (IS("wregistered"))
        say(nvtxDomainRangePushEx(*domain, EVENT(3, registered, nvtxDomainRegisterStringW(*domain, wide))));
    else if (IS("name"))
        nvtxNameOsThreadA((uint32_t)gettid(), name);
    else if (IS("wname"))
        nvtxNameOsThreadW((uint32_t)pthread_self(), wide);
#ifdef WITH_HWTALLY
    else if (IS("begin"))
        hwtally_region_begin(name);
    else if (IS("end"))
        hwtally_region_end(name);
#endif
    else if (IS("touch"))
        touch(strtoul(name, NULL, 10));
    else if (IS("store"))
        for (long left = strtol(name, NULL, 10); left; left--)
            *word = left;
    else
        abort();
}

static void *run(void *first)
{
    nvtxDomainHandle_t domain = NULL;
    pthread_t threads[16];

    for (char **steps = first; *steps; steps++) {
        if (IS("pop")) {
            say(nvtxRangePop());
        } else if (IS("dpop")) {
            say(nvtxDomainRangePop(domain));
        } else if (IS("blank")) {
            say(nvtxDomainRangePushEx(domain, EVENT(0, ascii, NULL)));
        } else if (IS("null")) {
            say(nvtxDomainRangePushEx(domain, NULL));
        } else if (IS("child")) {
            if (fork())
                wait(NULL);
        } else if (IS("threads")) {
            size_t count = strtoul(steps[1], NULL, 10);
            for (size_t i = 0; i < count; i++)
                pthread_create(&threads[i], NULL, run, steps + 2);
            for (size_t i = 0; i < count; i++)
                pthread_join(threads[i], NULL);
            break;
        } else {
            take_named_step(steps++, &domain);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    setlocale(LC_CTYPE, "C.UTF-8"); /* NOLINT(concurrency-mt-unsafe) */
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): tests name it in breakpoints */
    word = mmap((void *)0x50000000, sizeof *word, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
    run(argv + 1);
    return 0;
}
