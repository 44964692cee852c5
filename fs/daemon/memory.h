/* How the daemon gets its memory. */
#ifndef TRACTFS_MEMORY_H
#define TRACTFS_MEMORY_H

/* Before any thread starts. */
void memory_prepare(void);

#endif
