/* screen.h: the terminal, through ncursesw, which is loaded only here. A process has one. */
#ifndef CLI_TOP_SCREEN_H
#define CLI_TOP_SCREEN_H

#include "base/error.h"
#include "cli/top/canvas.h"
#include "cli/top/keys.h"

#define SCREEN_ALTERNATIVE "`hwtally record` gives the same values as text"

/* Takes over standard output, and says whether `canvas` may hold more than ASCII. */
int screen_open(struct canvas *canvas, struct hwtally_error *error);
/* False while the process is a job in the background, which must neither draw nor read keys. */
bool screen_is_ours(void);
/* Makes the canvas blank, and as large as the window is now. Gives false when memory runs out. */
bool screen_fit(struct canvas *canvas);
void screen_show(const struct canvas *canvas);
/* A character or an enum key. It does not wait. */
int screen_read_key(void);
/* Gives the terminal back as it was, until the next screen_show. */
void screen_leave(void);

#endif
