/* signals.h: while a command is measured, the signals that would end us go to it, and we live to write the results. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

void signals_catch(void);
/* Names the command that gets them, or none with 0. One that came before it was known is passed on now. */
void signals_pass_to(int pid);
/* The last one caught, or 0. */
int signals_caught(void);

#endif
