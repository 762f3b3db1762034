#include "store/ticks.h"

#include <string.h>

/* The first byte of a tick. */
enum {
    TICK_IS_LAST = 1,
    TICK_HAS_MISSED = 2,
};

/* The first byte of an amount. What it does not mention is as in the tick before. */
enum {
    VALUE_STEP = 1,
    VALUE_WHOLE_STEP = 2,
    VALUE_BITS = 3,
    VALUE_MASK = 3,
    RUNNING_STEP = 4,
    RUNNING_AS_NEIGHBOUR = 8, /* the amount before it, or for the first the time since the tick before */
    MISSED_STEP = 16,
    HALF_WIDTH_BITS = 32,
    NEW_CONDITION = 64,
    UNUSED_BIT = 128,
};

enum {
    MOST_VARINT_BYTES = 10
};

void ticks_start_block(struct tick_state *state, uint64_t first_ns)
{
    state->time_ns = first_ns;
    state->step_ns = 0;
    memset(state->amounts, 0, state->count * sizeof *state->amounts);
}

size_t ticks_most_bytes(size_t amount_count)
{
    return (amount_count + 1) * (1 + 5 * MOST_VARINT_BYTES);
}

static uint64_t bits_of(double real)
{
    uint64_t bits;

    memcpy(&bits, &real, sizeof bits);
    return bits;
}

/* The whole number that the bits of a double stand for, or 0 if there is none up to 2^53. */
static uint64_t whole_of(uint64_t bits)
{
    double real;

    memcpy(&real, &bits, sizeof real);
    return real >= 1 && real <= 0x1p53 && (double)(int64_t)real == real ? (uint64_t)(int64_t)real : 0;
}

/* Makes small steps of either sign small numbers. */
static uint64_t zigzag(uint64_t step)
{
    return step << 1 ^ (0 - (step >> 63));
}

static unsigned char *put_varint(unsigned char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (unsigned char)(number | 0x80);
    *at++ = (unsigned char)number;
    return at;
}

static unsigned char *put_bits(unsigned char *at, uint64_t bits)
{
    for (int shift = 0; shift < 64; shift += 8)
        *at++ = (unsigned char)(bits >> shift);
    return at;
}

static unsigned char *put_amount(unsigned char *at, const struct stored_amount *before, const struct stored_amount *now,
                                 uint64_t neighbour_ns)
{
    unsigned char *head = at++;

    if (now->value == before->value) {
        *head = 0;
    } else if (whole_of(now->value) || (!now->value && whole_of(before->value))) {
        *head = VALUE_WHOLE_STEP;
        at = put_varint(at, zigzag(whole_of(now->value) - whole_of(before->value)));
    } else if (zigzag(now->value - before->value) >> 56 == 0) {
        *head = VALUE_STEP;
        at = put_varint(at, zigzag(now->value - before->value));
    } else {
        *head = VALUE_BITS;
        at = put_bits(at, now->value);
    }
    if (now->running_ns == neighbour_ns) {
        *head |= RUNNING_AS_NEIGHBOUR;
    } else if (now->running_ns != before->running_ns) {
        *head |= RUNNING_STEP;
        at = put_varint(at, zigzag(now->running_ns - before->running_ns));
    }
    if (now->missed_ns != before->missed_ns) {
        *head |= MISSED_STEP;
        at = put_varint(at, zigzag(now->missed_ns - before->missed_ns));
    }
    if (now->half_width != before->half_width) {
        *head |= HALF_WIDTH_BITS;
        at = put_bits(at, now->half_width);
    }
    if (now->condition != before->condition) {
        *head |= NEW_CONDITION;
        at = put_varint(at, now->condition);
    }
    return at;
}

unsigned char *ticks_encode(struct tick_state *state, const struct tick *tick, const uint64_t *conditions,
                            unsigned char *into)
{
    uint64_t step_ns = tick->time_ns - state->time_ns, neighbour_ns = step_ns;

    *into++ = (unsigned char)((tick->is_last ? TICK_IS_LAST : 0) | (tick->missed ? TICK_HAS_MISSED : 0));
    into = put_varint(into, zigzag(step_ns - state->step_ns));
    if (tick->missed)
        into = put_varint(into, tick->missed);
    state->time_ns = tick->time_ns;
    state->step_ns = step_ns;
    for (size_t i = 0; i < state->count; i++) {
        const struct amount *amount = &tick->amounts[i];
        struct stored_amount now = {amount->count, amount->running_ns, amount->missed_ns, bits_of(amount->half_width),
                                    conditions[i]};
        into = put_amount(into, &state->amounts[i], &now, neighbour_ns);
        state->amounts[i] = now;
        neighbour_ns = now.running_ns;
    }
    return into;
}

struct cursor {
    const unsigned char *at, *end;
    bool has_failed;
};

static inline uint64_t take_byte(struct cursor *cursor)
{
    if (cursor->at < cursor->end)
        return *cursor->at++;
    cursor->has_failed = true;
    return 0;
}

static inline uint64_t take_varint(struct cursor *cursor)
{
    uint64_t number = 0;

    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take_byte(cursor);
        number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    cursor->has_failed = true;
    return 0;
}

static inline uint64_t take_step(struct cursor *cursor)
{
    uint64_t number = take_varint(cursor);

    return number >> 1 ^ (0 - (number & 1));
}

static inline uint64_t take_bits(struct cursor *cursor)
{
    uint64_t bits = 0;

    for (int shift = 0; shift < 64; shift += 8)
        bits |= take_byte(cursor) << shift;
    return bits;
}

static inline void take_amount(struct cursor *cursor, struct stored_amount *amount, uint64_t neighbour_ns)
{
    uint64_t head = take_byte(cursor);

    if ((head & VALUE_MASK) == VALUE_STEP)
        amount->value += take_step(cursor);
    else if ((head & VALUE_MASK) == VALUE_WHOLE_STEP)
        amount->value = bits_of((double)(int64_t)(whole_of(amount->value) + take_step(cursor)));
    else if ((head & VALUE_MASK) == VALUE_BITS)
        amount->value = take_bits(cursor);
    if (head & RUNNING_AS_NEIGHBOUR)
        amount->running_ns = neighbour_ns;
    if (head & RUNNING_STEP)
        amount->running_ns += take_step(cursor);
    if (head & MISSED_STEP)
        amount->missed_ns += take_step(cursor);
    if (head & HALF_WIDTH_BITS)
        amount->half_width = take_bits(cursor);
    if (head & NEW_CONDITION)
        amount->condition = take_varint(cursor);
    if (head & UNUSED_BIT)
        cursor->has_failed = true;
}

bool ticks_decode(struct tick_state *state, struct bytes *bytes)
{
    struct cursor cursor = {.at = bytes->at, .end = bytes->at + bytes->length};
    uint64_t head = take_byte(&cursor);

    state->step_ns += take_step(&cursor);
    state->time_ns += state->step_ns;
    state->is_last = head & TICK_IS_LAST;
    state->missed = head & TICK_HAS_MISSED ? take_varint(&cursor) : 0;
    for (size_t i = 0; i < state->count; i++)
        take_amount(&cursor, &state->amounts[i], i ? state->amounts[i - 1].running_ns : state->step_ns);
    *bytes = (struct bytes){cursor.at, (size_t)(cursor.end - cursor.at)};
    return !cursor.has_failed && head <= (TICK_IS_LAST | TICK_HAS_MISSED);
}
