/* Mounting the default store at login, by a unit of the user's systemd. */
#ifndef TRACTFS_AUTOSTART_H
#define TRACTFS_AUTOSTART_H

#include "fs/cli/command.h"

bool autostart_is_on(void);
/* Whether the unit was written for a program or a store at another path. */
bool autostart_is_out_of_date(void);
/* Says how to turn it on, if it is off. */
void autostart_mention(void);

#endif
