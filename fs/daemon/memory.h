/* How the daemon gets its memory. */
#ifndef TRACTFS_MEMORY_H
#define TRACTFS_MEMORY_H

/* Before any thread starts. */
void memory_prepare(void);
/* After work that took much: gives the system what is free, but for what a game's next save needs.
 */
void memory_give_back(void);

#endif
