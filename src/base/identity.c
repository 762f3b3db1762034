#include "base/identity.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static _Atomic uint32_t last_serial;
static _Atomic uint32_t unwiped_serial;
static _Atomic uint32_t *_Atomic process_serial; /* reads 0 in a new child */
static _Thread_local struct identity known;

static void forget_process(void)
{
    unwiped_serial = 0;
}

/* A page that the kernel wipes sees every kind of fork. Before Linux 4.14 a fork handler has to do. */
static void set_up(void)
{
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (page != MAP_FAILED && madvise(page, size, MADV_WIPEONFORK) == 0) {
        process_serial = page;
        return;
    }
    if (page != MAP_FAILED)
        munmap(page, size);
    pthread_atfork(NULL, NULL, forget_process);
    process_serial = &unwiped_serial;
}

__attribute__((noinline)) static struct identity renew(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint32_t unset = 0;

    pthread_once(&once, set_up);
    atomic_compare_exchange_strong(process_serial, &unset, ++last_serial);
    known = (struct identity){.process = *process_serial, .thread = ++last_serial};
    return known;
}

struct identity identity_now(void)
{
    struct identity identity = known;

    if (identity.thread && identity.process == atomic_load_explicit(process_serial, memory_order_relaxed))
        return identity;
    return renew();
}

const _Atomic uint32_t *identity_process_word(void)
{
    identity_now();
    return process_serial;
}
