/* view.h: what the user has chosen to see, the keys that change it, and drawing it. */
#ifndef CLI_TOP_VIEW_H
#define CLI_TOP_VIEW_H

#include "cli/top/canvas.h"
#include "cli/top/keys.h"
#include "cli/top/monitor.h"

enum page {
    PAGE_MAIN,
    PAGE_HELP,
    PAGE_REASONS
};

enum section {
    SECTION_HOST,
    SECTION_GPUS,
    SECTION_METRICS,
    SECTION_PROCESSES,
    SECTIONS
};

struct scroll {
    int first;
    int visible, total; /* lines, as last drawn */
};

struct view {
    enum page page;
    bool is_hidden[SECTIONS];
    struct process_order order;
    struct scroll table_scroll, page_scroll;
    bool has_gpus, is_paused, is_over;
};

/* view.c */
struct view view_start(bool has_gpus);
/* `key` is a character or an enum key. */
void view_press(struct view *view, int key);
/* Notes how many lines there are and fit, and keeps `first` among them. */
void scroll_fit(struct scroll *scroll, int visible, int total);

/* layout.c: fills a blank canvas. */
void view_draw(struct view *view, const struct monitor *monitor, struct canvas *canvas);

#endif
