#include "cli/top/view.h"

#include "cli/top/widgets.h"

struct view view_start(bool has_gpus)
{
    return (struct view){.has_gpus = has_gpus, .order.column = has_gpus ? COLUMN_GPU_BUSY : COLUMN_CPU};
}

void scroll_fit(struct scroll *scroll, int visible, int total)
{
    *scroll = (struct scroll){clamp(scroll->first, 0, total - visible), visible, total};
}

static int lines_to_scroll(const struct scroll *scroll, int key)
{
    switch (key) {
    case PRESSED_UP:
    case 'k':
        return -1;
    case PRESSED_DOWN:
    case 'j':
        return 1;
    case PRESSED_PAGE_UP:
        return -scroll->visible;
    case PRESSED_PAGE_DOWN:
        return scroll->visible;
    case PRESSED_HOME:
        return -scroll->total;
    case PRESSED_END:
        return scroll->total;
    default:
        return 0;
    }
}

static void sort_by(struct view *view, enum process_column column, bool is_reversed)
{
    if (is_gpu_column(column) && !view->has_gpus)
        return;
    view->order = (struct process_order){column, is_reversed};
    view->table_scroll.first = 0;
}

static void sort_by_neighbour(struct view *view, unsigned step)
{
    enum process_column column = view->order.column;

    do
        column = (column + step) % PROCESS_COLUMNS;
    while (is_gpu_column(column) && !view->has_gpus);
    sort_by(view, column, false);
}

static void press_sort_key(struct view *view, int key)
{
    /* The capitals are top's and htop's. */
    static const struct {
        char key;
        enum process_column column;
    } keys[] = {{'c', COLUMN_CPU},      {'P', COLUMN_CPU},        {'m', COLUMN_RESIDENT}, {'M', COLUMN_RESIDENT},
                {'g', COLUMN_GPU_BUSY}, {'v', COLUMN_GPU_MEMORY}, {'n', COLUMN_NAME},     {'N', COLUMN_PID}};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key == keys[i].key)
            sort_by(view, keys[i].column, false);
    if (key == '>' || key == PRESSED_RIGHT)
        sort_by_neighbour(view, 1);
    else if (key == '<' || key == PRESSED_LEFT)
        sort_by_neighbour(view, PROCESS_COLUMNS - 1);
    else if (key == 'r')
        sort_by(view, view->order.column, !view->order.is_reversed);
}

static void toggle_page(struct view *view, enum page page)
{
    view->page = view->page == page ? PAGE_MAIN : page;
    view->page_scroll.first = 0;
}

void view_press(struct view *view, int key)
{
    struct scroll *scroll = view->page == PAGE_MAIN ? &view->table_scroll : &view->page_scroll;

    scroll->first += lines_to_scroll(scroll, key);
    scroll_fit(scroll, scroll->visible, scroll->total);
    if (key == 'q')
        view->is_over = true;
    else if (key == 'p' || key == ' ')
        view->is_paused = !view->is_paused;
    else if (key == '?' || key == 'h')
        toggle_page(view, PAGE_HELP);
    else if (key == 'w')
        toggle_page(view, PAGE_REASONS);
    else if (key == PRESSED_ESCAPE)
        view->page = PAGE_MAIN;
    else if (key >= '1' && key < '1' + SECTIONS)
        view->is_hidden[key - '1'] = !view->is_hidden[key - '1'];
    else
        press_sort_key(view, key);
}
