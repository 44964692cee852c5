/* What making, removing and renaming share. The lock and the claims are held. */
#ifndef TRACTFS_NAMES_H
#define TRACTFS_NAMES_H

#include "core/live/state.h"

/* naming.c */

/* As node_child, but gives NULL for a name that a living directory lacks. */
int name_find(struct node *directory, const char *name, struct node **child);
/* What the path was in the save's newest checkpoint, if it was an area. Returns whether it was. */
int name_past(struct node *directory, const char *name, struct entry *past);
/* Gives a node to stand for the name once this one has left it, or NULL if none is needed. */
int name_prepare_vacancy(struct node *node, struct node **whiteout);
/* Takes the node out of its directory, alive or dead. It cannot fail. */
void name_vacate(struct node *node, struct node *whiteout, bool kill);
/* Puts a node that has no parent under its name, which must be free. It cannot fail. */
void name_occupy(struct node *node, struct node *directory);

/* names.c */

/* The entry of something that is about to be made in the directory. */
int name_describe_new(struct node *directory, const struct making *making, struct entry *entry);

/* rename.c */

/* As node_rename. */
int name_move(struct node *from, const char *name, struct node *to, const char *new_name,
              unsigned flags);

/* moves.c: a file that is moved by a link, a copy and an unlink while it is open. */

void moves_note_refused_link(struct node *source, const struct node *directory, const char *name);
void moves_note_creation(struct node *node);
/* For a name that is to be unlinked. Returns 1 if it has been moved onto its copy instead. */
int moves_finish(struct node *node);

#endif
