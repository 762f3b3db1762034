/* ticks.h: the bytes of a block of ticks. Each tick is stored as its difference from the one before, and a block starts
 * from zeros, so that it can be read by itself. */
#ifndef STORE_TICKS_H
#define STORE_TICKS_H

#include "store/tables.h"

/* An amount as it is stored. */
struct stored_amount {
    uint64_t value, running_ns, missed_ns, half_width; /* the bits of each */
    uint64_t condition;                                /* its id */
};

/* The latest tick of a block. */
struct tick_state {
    uint64_t time_ns, step_ns, missed;
    bool is_last;
    struct stored_amount *amounts;
    size_t count;
};

void ticks_start_block(struct tick_state *state, uint64_t first_ns);
/* The most bytes that a tick can take. */
size_t ticks_most_bytes(size_t amount_count);
/* Takes the ids of the amounts' conditions from `conditions`. Gives the end of what it wrote. */
unsigned char *ticks_encode(struct tick_state *state, const struct tick *tick, const uint64_t *conditions,
                            unsigned char *into);
/* Moves `state` on by the tick at the start of `bytes`, and `bytes` past it. False if there is none. */
bool ticks_decode(struct tick_state *state, struct bytes *bytes);

#endif
