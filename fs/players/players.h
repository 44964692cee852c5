/* The commands that look after all of a player's games. */
#ifndef TRACTFS_PLAYERS_H
#define TRACTFS_PLAYERS_H

#include "fs/cli/command.h"

command_function command_scan, command_autostart;
/* With no operand these are the overview, and the list of the default store. */
command_function command_status_or_overview, command_list_or_default;

#endif
