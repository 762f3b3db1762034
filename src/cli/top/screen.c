#include "cli/top/screen.h"

#include <unistd.h>

bool screen_is_ours(void)
{
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);

    return foreground <= 0 || foreground == getpgrp();
}

#ifdef HWTALLY_HAS_NCURSES

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/arena.h"
#include "base/library.h"
#include "base/text.h"

enum {
    ESCAPE_DELAY_MS = 50,
    LARGEST_SIDE = 2000,
    CONTROL_L = 12
};

/* clang-format off */
#define CURSES_FUNCTIONS(X) \
    X(cbreak) X(clearok) X(curs_set) X(endwin) X(getmaxx) X(getmaxy) X(has_colors) X(init_pair) X(isendwin) X(keypad) \
    X(newterm) X(newwin) X(nodelay) X(noecho) X(resize_term) X(set_escdelay) X(start_color) X(tigetstr) X(typeahead) \
    X(use_default_colors) X(waddnwstr) X(wattr_set) X(wgetch) X(wmove) X(wrefresh) X(wresize)
/* clang-format on */

static struct curses_functions {
#define X(name) __typeof__(name) *(name);
    CURSES_FUNCTIONS(X)
#undef X
} curses;

static WINDOW *window;
static bool has_colours;

/* The terminal's own background, and none of blue, yellow, black and white, which vanish on a dark or a light one. */
static const struct {
    attr_t attributes;
    short colour; /* 0 for the terminal's own */
} looks[INKS] = {
    [INK_TITLE] = {A_BOLD, 0},
    [INK_FAINT] = {A_DIM, 0},
    [INK_BAND] = {A_REVERSE, 0},
    [INK_BAND_MARK] = {A_REVERSE | A_BOLD, 0},
    [INK_BUSY] = {A_NORMAL, COLOR_GREEN},
    [INK_MEMORY] = {A_NORMAL, COLOR_MAGENTA},
    [INK_METRIC] = {A_NORMAL, COLOR_CYAN},
    [INK_ALARM] = {A_BOLD, COLOR_RED},
};

static int load(struct hwtally_error *error)
{
    static const struct library_symbol symbols[] = {
#define X(name) {#name, offsetof(struct curses_functions, name)},
        CURSES_FUNCTIONS(X)
#undef X
    };
    char why[512];

    if (library_load("libncursesw.so.6", "HWTALLY_NCURSES_LIBRARY", symbols, COUNT_OF(symbols), &curses, why,
                     sizeof why))
        return 0;
    return FAIL(error, HWTALLY_ERROR_SYSTEM,
                "Install libncursesw6 or ncurses-libs, or name a copy in HWTALLY_NCURSES_LIBRARY; " SCREEN_ALTERNATIVE,
                "top needs ncursesw, which cannot be loaded: %s", why);
}

static int start_terminal(const char *type, struct hwtally_error *error)
{
    static const char remedy[] = "Set TERM to your terminal's type, such as xterm-256color; " SCREEN_ALTERNATIVE;

    if (!*type)
        return FAIL(error, HWTALLY_ERROR_INVALID, remedy, "TERM is not set");
    if (!curses.newterm(type, stdout, stdin))
        return FAIL(error, HWTALLY_ERROR_INVALID, remedy, "the terminal type '%.100s' is not known here", type);
    if (!curses.tigetstr("cup")) {
        curses.endwin();
        return FAIL(error, HWTALLY_ERROR_INVALID, remedy, "a terminal of type '%.100s' cannot move its cursor", type);
    }
    if (!(window = curses.newwin(0, 0, 0, 0))) {
        curses.endwin();
        return FAIL_NO_MEMORY(error);
    }
    return 0;
}

static void start_colours(void)
{
    const char *no_colour = getenv("NO_COLOR");

    has_colours = !(no_colour && *no_colour) && curses.has_colors() && curses.start_color() == OK &&
                  curses.use_default_colors() == OK;
    for (int ink = 0; has_colours && ink < INKS; ink++)
        if (looks[ink].colour)
            curses.init_pair((short)ink, looks[ink].colour, -1);
}

int screen_open(struct canvas *canvas, struct hwtally_error *error)
{
    const char *type = getenv("TERM");

    type = type ? type : "";
    if (!isatty(STDOUT_FILENO))
        return FAIL(error, HWTALLY_ERROR_INVALID, "Run it in one, with -t for ssh or docker; " SCREEN_ALTERNATIVE,
                    "top's output is not a terminal");
    TRY(load(error));
    /* The fonts of Linux's console lack most of the blocks. */
    canvas->has_unicode =
        setlocale(LC_CTYPE, "") && text_equal(nl_langinfo(CODESET), "UTF-8") && !text_equal(type, "linux");
    TRY(start_terminal(type, error));
    signal(SIGTSTP, SIG_DFL); /* ncurses' handler would take the terminal back even in the background */
    curses.cbreak();
    curses.noecho();
    curses.curs_set(0);
    curses.typeahead(-1);
    curses.set_escdelay(ESCAPE_DELAY_MS);
    curses.keypad(window, true);
    curses.nodelay(window, true);
    start_colours();
    return 0;
}

bool screen_fit(struct canvas *canvas)
{
    struct winsize size;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col) {
        int height = size.ws_row < LARGEST_SIDE ? size.ws_row : LARGEST_SIDE;
        int width = size.ws_col < LARGEST_SIDE ? size.ws_col : LARGEST_SIDE;
        if (height != curses.getmaxy(window) || width != curses.getmaxx(window)) {
            curses.resize_term(height, width);
            curses.wresize(window, height, width);
            curses.clearok(window, true);
        }
    }
    return canvas_reset(canvas, curses.getmaxx(window), curses.getmaxy(window));
}

static void show_line(const struct cell *cells, int width)
{
    wchar_t run[256];

    for (int x = 0; x < width;) {
        enum ink ink = cells[x].ink;
        int length = 0;
        for (; x < width && cells[x].ink == ink && length < (int)COUNT_OF(run) - 1; x++)
            if (cells[x].character)
                run[length++] = cells[x].character;
        run[length] = 0;
        curses.wattr_set(window, looks[ink].attributes, (short)(has_colours && looks[ink].colour ? ink : 0), NULL);
        curses.waddnwstr(window, run, length);
    }
}

void screen_show(const struct canvas *canvas)
{
    for (int y = 0; y < canvas->height; y++) {
        curses.wmove(window, y, 0);
        show_line(&canvas->cells[(size_t)y * (size_t)canvas->width], canvas->width);
    }
    curses.wrefresh(window);
}

int screen_read_key(void)
{
    static const int keys[][2] = {
        {ERR, PRESSED_NOTHING},
        {KEY_UP, PRESSED_UP},
        {KEY_DOWN, PRESSED_DOWN},
        {KEY_LEFT, PRESSED_LEFT},
        {KEY_RIGHT, PRESSED_RIGHT},
        {KEY_PPAGE, PRESSED_PAGE_UP},
        {KEY_NPAGE, PRESSED_PAGE_DOWN},
        {KEY_HOME, PRESSED_HOME},
        {KEY_END, PRESSED_END},
        {KEY_F(1), '?'},
        {KEY_F(10), 'q'},
    };
    int key = curses.wgetch(window);

    if (key == CONTROL_L)
        curses.clearok(window, true);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key == keys[i][0])
            return keys[i][1];
    return key < KEY_MIN - 1 ? key : PRESSED_OTHER;
}

void screen_leave(void)
{
    if (window && !curses.isendwin() && screen_is_ours())
        curses.endwin();
}

#else

int screen_open(struct canvas *canvas, struct hwtally_error *error)
{
    (void)canvas;
    return FAIL(error, HWTALLY_ERROR_SYSTEM,
                "Install libncurses-dev or ncurses-devel and build it again; " SCREEN_ALTERNATIVE,
                "top needs ncursesw, and this hwtally was built without its header");
}

bool screen_fit(struct canvas *canvas)
{
    return canvas_reset(canvas, 0, 0);
}

void screen_show(const struct canvas *canvas)
{
    (void)canvas;
}

int screen_read_key(void)
{
    return PRESSED_NOTHING;
}

void screen_leave(void)
{
}

#endif
