/* environment.h: showing a variable to a library for the length of one call.
 *
 * In someone else's process that cannot be done safely: another thread may be changing the environment, or starting a
 * program that would inherit it. So it works only in a process that has been declared ours. */
#ifndef BASE_ENVIRONMENT_H
#define BASE_ENVIRONMENT_H

#include <stdbool.h>

/* For main(), before there are threads. */
void environment_declare_ours(void);
bool environment_is_ours(void);

/* Makes getenv find `entry`, a "NAME=VALUE" that lives for ever, until it is withdrawn. Other threads may go on calling
 * getenv. Gives false if that cannot be done now. */
bool environment_show(const char *entry);
void environment_withdraw(void);

/* What a command that we start is to get: `environ`, without an entry that is being shown. */
char **environment_for_commands(void);

#endif
