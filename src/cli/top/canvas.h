/* canvas.h: a grid of cells, and a pen that writes safe text into it. Nothing here knows of a terminal. */
#ifndef CLI_TOP_CANVAS_H
#define CLI_TOP_CANVAS_H

#include <stdbool.h>
#include <stdio.h>
#include <wchar.h>

enum ink {
    INK_PLAIN,
    INK_TITLE,
    INK_FAINT,
    INK_BAND,      /* a heading across the screen */
    INK_BAND_MARK, /* what stands out in it */
    INK_BUSY,
    INK_MEMORY,
    INK_METRIC,
    INK_ALARM,
    INKS
};

struct cell {
    wchar_t character; /* 0 in the right half of a wide one */
    enum ink ink;
};

/* A zeroed one is empty. */
struct canvas {
    int width, height;
    bool has_unicode; /* else it holds only ASCII */
    struct cell *cells;
};

struct area {
    int x, y, width, height;
};

/* Leaves it blank. Gives false when memory runs out. */
bool canvas_reset(struct canvas *canvas, int width, int height);
void canvas_free(struct canvas *canvas);
/* For a character of one column. What lies outside is dropped. */
void canvas_set(struct canvas *canvas, int x, int y, wchar_t character, enum ink ink);
void canvas_fill(struct canvas *canvas, struct area area, wchar_t character, enum ink ink);
/* Control characters, broken UTF-8 and what the locale cannot show take four columns a byte, as \xNN. */
int canvas_measure(const struct canvas *canvas, const char *text);
/* The first lines, as plain text. */
void canvas_print(const struct canvas *canvas, int lines, FILE *file);

/* Writes along one line, from `x` up to `end`. */
struct pen {
    struct canvas *canvas;
    int x, y, end;
};

/* At the start of the area's line. */
struct pen pen_in(struct canvas *canvas, struct area area, int line);
/* Takes the next `width` columns, or as many as are left, for a pen of their own. */
struct pen pen_take(struct pen *pen, int width);
/* Writes all of it or nothing, as part of a number is a false one. After nothing, the pen is at its end. */
void pen_put(struct pen *pen, const char *text, enum ink ink);
/* The same against the pen's end, which moves to the left of it. Gives false if it does not fit. */
bool pen_put_right(struct pen *pen, const char *text, enum ink ink);
/* Writes as much as fits, and marks the cut. */
void pen_put_name(struct pen *pen, const char *text, enum ink ink);

#endif
