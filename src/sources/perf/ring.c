#include "sources/perf/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

bool ring_map(struct ring *ring, int fd, size_t data_pages, bool writable)
{
    void *pages =
        mmap(NULL, (1 + data_pages) * page_size(), PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);

    *ring = (struct ring){pages == MAP_FAILED ? NULL : pages, data_pages * page_size()};
    /* Some kernels map these pages on first touch, which must not be a fault in the span that a thread measures. */
    for (size_t i = 0; ring->page && !writable && i <= data_pages; i++)
        (void)((volatile const char *)pages)[i * page_size()];
    return ring->page != NULL;
}

void ring_unmap(struct ring *ring)
{
    if (ring->page)
        munmap((void *)ring->page, page_size() + ring->data_size);
    ring->page = NULL;
}

void ring_copy(const struct ring *ring, uint64_t at, void *into, size_t size)
{
    const char *data = (const char *)ring->page + ring->page->data_offset;

    for (size_t done = 0; done < size; done += sizeof(uint64_t))
        memcpy((char *)into + done, data + ((at + done) & (ring->data_size - 1)), sizeof(uint64_t));
}
