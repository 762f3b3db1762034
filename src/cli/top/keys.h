/* keys.h: the keys that are not characters. */
#ifndef CLI_TOP_KEYS_H
#define CLI_TOP_KEYS_H

enum key {
    PRESSED_NOTHING = -1,
    PRESSED_ESCAPE = 27,
    PRESSED_UP = 256,
    PRESSED_DOWN,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_HOME,
    PRESSED_END,
    PRESSED_OTHER
};

#endif
