/* stats --prometheus. */
#ifndef TRACTFS_METRICS_H
#define TRACTFS_METRICS_H

#include "fs/cli/command.h"

int command_metrics(struct invocation *invocation);

#endif
