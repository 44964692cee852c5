/* Saves that are copies of plain files somewhere else.
 *
 * A tracked save is read-only through files.h, but to the one thread that is copying into it. The
 * live tree takes no checkpoints of it, since what it sees is the copying and not the game. Whoever
 * watches the plain files reports their events here instead, and takes a checkpoint when one is
 * due. Loads work as on any save. None of this is stored: it lasts until the store closes. */
#ifndef TRACTFS_TRACKING_H
#define TRACTFS_TRACKING_H

#include "core/file_events.h"
#include "core/files.h"
#include "core/saves.h"

/* On the top of a tracked save, or on a directory there: which plain directory it stands for. */
#define ROOT_XATTR "user.tracked.root"

int save_set_tracked(struct store *store, const char *save, bool tracked);
/* Between these, the calling thread may change the nodes below `draft`, which starts as next and
 * needs no reference. Nothing else sees them until the end, and not then unless they are kept.
 * Forget every node that was found in it first. */
int tracked_begin_copy(struct store *store, const char *save, struct node **draft);
int tracked_end_copy(struct store *store, const char *save, bool keep);

/* Empties an area that is open for writing. Commits and pushes have the old bytes until the handle
 * closes, however long that takes. After a cancel, closing it brings them back. */
int area_begin_copy(struct store *store, struct handle *handle);
void area_cancel_copy(struct store *store, struct handle *handle);

/* A kernel knows nothing of a save that was made by node_make, so this tells the store's observer.
 */
void tracked_tell_name(struct store *store, struct node *directory, const char *name);

/* Fills in the event's time and what follows from its path. A NULL event is a change that is no one
 * file's. */
void tracked_note(struct store *store, const char *save, const char *path,
                  struct file_event *event);
/* When the next checkpoint is due if nothing more happens, or NEVER. */
int64_t tracked_due(struct store *store, const char *save);
/* Whether deleting or emptying the file now would lose what no checkpoint holds. */
bool tracked_would_lose(struct store *store, const char *save, const char *path,
                        enum file_event_kind kind);
bool tracked_is_noise(struct store *store, const char *save, const char *path);

/* Gives a checkpoint that holds next, taking an undo checkpoint if none does. The name is empty for
 * an empty save. It is durable with the next commit. */
int tracked_keep(struct store *store, const char *save, struct name *holder, struct fault *fault);
/* Gives the save a named checkpoint of what another save, a draft, holds. Next and prev stay. The
 * name gets a suffix if it is taken. */
int tracked_keep_draft(struct store *store, const char *save, const char *draft, struct name *name,
                       struct fault *fault);
/* The mark of the last write-out that took effect. Of this machine, and never pushed. */
#define WRITTEN_PROPERTY "written"

/* Until this is called with NULL, a load or a pull that replaces next sets that property to the
 * mark in the same commit. The text stays the caller's. */
void tracked_mark_next_load(struct store *store, const char *save, const char *mark);
/* Makes next what the draft holds, and checkpoints it as the child of what next was. */
int tracked_take_draft(struct store *store, const char *save, const char *draft,
                       struct fault *fault);
/* Removes a save, if it exists, and leaves no tombstone. */
int tracked_discard(struct store *store, const char *save);
/* Its plain directory is a new one, so all its checkpoints so far count as inherited. */
void tracked_note_made_anew(struct store *store, const char *save);
/* Whether next follows on from a state that was pushed or pulled. */
bool tracked_has_lineage(struct store *store, const char *save);
/* Next no longer follows on from what was pushed or pulled. */
int tracked_break_lineage(struct store *store, const char *save);

#endif
