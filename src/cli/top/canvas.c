#include "cli/top/canvas.h"

#include <stdlib.h>

#include "base/text.h"

enum {
    ESCAPE_WIDTH = sizeof "\\x00" - 1
};

struct glyph {
    wchar_t character; /* 0 for a byte that has to be escaped */
    int width;
    size_t length;
};

bool canvas_reset(struct canvas *canvas, int width, int height)
{
    if (!canvas->cells || width != canvas->width || height != canvas->height) {
        canvas_free(canvas);
        if (!(canvas->cells = calloc((size_t)width * (size_t)height + 1, sizeof *canvas->cells)))
            return false;
        canvas->width = width;
        canvas->height = height;
    }
    canvas_fill(canvas, (struct area){0, 0, width, height}, L' ', INK_PLAIN);
    return true;
}

void canvas_free(struct canvas *canvas)
{
    free(canvas->cells);
    *canvas = (struct canvas){.has_unicode = canvas->has_unicode};
}

void canvas_set(struct canvas *canvas, int x, int y, wchar_t character, enum ink ink)
{
    if (x >= 0 && x < canvas->width && y >= 0 && y < canvas->height)
        canvas->cells[(size_t)y * (size_t)canvas->width + (size_t)x] = (struct cell){character, ink};
}

void canvas_fill(struct canvas *canvas, struct area area, wchar_t character, enum ink ink)
{
    for (int y = area.y; y < area.y + area.height; y++)
        for (int x = area.x; x < area.x + area.width; x++)
            canvas_set(canvas, x, y, character, ink);
}

/* A character of no width is escaped too: it could turn the line's direction, or hide in its neighbour. */
static struct glyph glyph_at(const struct canvas *canvas, const char *text)
{
    if (*text >= ' ' && *text <= '~')
        return (struct glyph){(wchar_t)*text, 1, 1};
    size_t length = canvas->has_unicode ? utf8_length(text) : 0;
    wchar_t character = 0;
    int width = length > 1 && mbrtowc(&character, text, length, &(mbstate_t){0}) == length ? wcwidth(character) : 0;

    return width > 0 ? (struct glyph){character, width, length} : (struct glyph){0, ESCAPE_WIDTH, 1};
}

int canvas_measure(const struct canvas *canvas, const char *text)
{
    int width = 0;

    for (struct glyph glyph; *text; text += glyph.length) {
        glyph = glyph_at(canvas, text);
        width += glyph.width;
    }
    return width;
}

void canvas_print(const struct canvas *canvas, int lines, FILE *file)
{
    for (int y = 0; y < lines && y < canvas->height; y++) {
        const struct cell *line = &canvas->cells[(size_t)y * (size_t)canvas->width];
        int end = canvas->width;
        while (end > 0 && line[end - 1].character == L' ')
            end--;
        for (int x = 0; x < end; x++)
            if (line[x].character)
                fprintf(file, "%lc", (wint_t)line[x].character);
        fputc('\n', file);
    }
}

struct pen pen_in(struct canvas *canvas, struct area area, int line)
{
    return (struct pen){canvas, area.x, area.y + line, area.x + area.width};
}

struct pen pen_take(struct pen *pen, int width)
{
    struct pen part = {pen->canvas, pen->x, pen->y, pen->x + width < pen->end ? pen->x + width : pen->end};

    pen->x = part.end;
    return part;
}

static void put_glyphs(struct pen *pen, const char *text, int end, enum ink ink)
{
    for (struct glyph glyph; *text && (glyph = glyph_at(pen->canvas, text), pen->x + glyph.width <= end);
         text += glyph.length) {
        char escape[ESCAPE_WIDTH + 1] = "";
        if (!glyph.character)
            snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*text);
        for (int i = 0; i < glyph.width; i++)
            canvas_set(pen->canvas, pen->x++, pen->y, *escape ? (wchar_t)escape[i] : i ? 0 : glyph.character, ink);
    }
}

void pen_put(struct pen *pen, const char *text, enum ink ink)
{
    if (pen->x + canvas_measure(pen->canvas, text) <= pen->end)
        put_glyphs(pen, text, pen->end, ink);
    else
        pen->end = pen->x;
}

bool pen_put_right(struct pen *pen, const char *text, enum ink ink)
{
    struct pen right = *pen;

    right.x = pen->end - canvas_measure(pen->canvas, text);
    if (right.x < pen->x)
        return false;
    pen->end = right.x;
    put_glyphs(&right, text, right.end, ink);
    return true;
}

void pen_put_name(struct pen *pen, const char *text, enum ink ink)
{
    bool fits = pen->x + canvas_measure(pen->canvas, text) <= pen->end;

    put_glyphs(pen, text, fits ? pen->end : pen->end - 1, ink);
    if (!fits && pen->x < pen->end)
        canvas_set(pen->canvas, pen->x++, pen->y, pen->canvas->has_unicode ? L'…' : L'+', ink);
}
