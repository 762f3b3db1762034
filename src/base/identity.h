/* identity.h: telling, without a system call, that this is still the same thread of the same process.
 * A pthread_t or a thread id cannot: both are used again after a thread ends, and a fork copies the first. */
#ifndef BASE_IDENTITY_H
#define BASE_IDENTITY_H

#include <stdint.h>

struct identity {
    uint32_t process; /* differs from that of every ancestor */
    uint32_t thread;  /* differs from that of every other thread, past or present, here or in an ancestor */
};

struct identity identity_now(void);
/* Where `process` is kept, for a caller that cannot afford a call. In a forked child it holds something else. */
const _Atomic uint32_t *identity_process_word(void);

#endif
