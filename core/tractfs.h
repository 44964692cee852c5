/* libtractfs: saved games that share all that has not changed, in the game's own process.
 *
 * A *store* is one directory, and holds any number of *games*. A game is a set of named *areas*,
 * which the engine puts and gets as it plays, and a list of *slots*, each of which holds all the
 * areas as they were when it was saved. The areas as they are now are called *next*, and the slot
 * that was last saved or loaded is *prev*. engines.md, among the documents, is the guide.
 *
 * - A function that returns int gives TRACTFS_OK or another of the codes below, and then
 *   tractfs_message says why. A call that fails has changed nothing. The exception is a disk that
 * fails to write or sync: the store then takes no more changes, and when it is next opened it has
 * that call's change either wholly or not at all.
 * - Any thread may call any function at any time, but tractfs_close must be the store's last.
 * - Text is UTF-8 with a NUL at its end, and so are paths, on Windows too.
 * - A pointer for a result may be NULL if the result is not wanted, unless it is for a handle, a
 *   list or bytes. The library keeps no pointer that it is given, but for callbacks' contexts.
 * - A struct that the caller fills starts with its own size. Zero it, set `struct_size` to its
 *   sizeof, and then set what you need: zero is always the default. Later versions only add fields
 *   at the end. A NULL pointer to one means all the defaults.
 * - The library never prints, exits or forks, and its threads take no signals. */
#ifndef TRACTFS_H
#define TRACTFS_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(TRACTFS_BUILD)
#define TRACTFS_API __declspec(dllexport)
#elif defined(TRACTFS_BUILD)
#define TRACTFS_API __attribute__((visibility("default")))
#else
#define TRACTFS_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tractfs_store tractfs_store;
typedef struct tractfs_game tractfs_game;
typedef struct tractfs_list tractfs_list;

enum {
    TRACTFS_OK = 0,
    TRACTFS_NOT_FOUND = 1,
    TRACTFS_EXISTS = 2,
    TRACTFS_INVALID = 3, /* an argument is wrong, or past a limit */
    TRACTFS_FULL = 4,    /* the disk is */
    TRACTFS_BUSY = 5,    /* the store is open elsewhere */
    TRACTFS_DAMAGED = 6, /* stored bytes are not what was written; none of them were given out */
    TRACTFS_IO = 7,      /* the system refused or failed */
    TRACTFS_NO_MEMORY = 8,
    TRACTFS_READ_ONLY = 9,
    TRACTFS_TOO_NEW = 10, /* a later version wrote it */
    TRACTFS_STALE = 11,   /* a load came between, so the write was left out */
    TRACTFS_PENDING = 12, /* the work goes on: ask again */
    TRACTFS_OVER_QUOTA = 13
};

/* Why this thread's last call that failed did so, in English. Valid until its next call. */
TRACTFS_API const char *tractfs_message(void);
/* Such as "1.1.0". */
TRACTFS_API const char *tractfs_version(void);
/* Frees bytes or a list that the library gave. NULL is harmless. */
TRACTFS_API void tractfs_free(void *memory);

/* ---- Lists ---- */

enum {
    TRACTFS_IS_PREV = 1,    /* the slot that was last saved or loaded */
    TRACTFS_IS_IN_RING = 2, /* a later autosave will take this slot's place */
    TRACTFS_HAS_PICTURE = 4,
    TRACTFS_IS_DAMAGED = 8 /* the slot's title could not be read, and it may not load */
};

/* An area, a slot, a game or a conflict. Later versions add fields at the end. */
typedef struct tractfs_item {
    const char *name;
    const char *title;  /* of a slot; of a conflict, the other machine's name; or "" */
    uint64_t size;      /* of the area, or of all its areas */
    uint64_t version;   /* of an area */
    int64_t time;       /* when it was saved or last changed, in seconds since 1970 */
    uint64_t play_time; /* of a slot */
    uint64_t flags;     /* of a slot */
} tractfs_item;

TRACTFS_API size_t tractfs_list_count(const tractfs_list *list);
/* From 0, and NULL past the end. It lasts until the list is freed. */
TRACTFS_API const tractfs_item *tractfs_list_item(const tractfs_list *list, size_t position);

/* ---- Stores ---- */

enum {
    TRACTFS_FILE_READ = 0,
    TRACTFS_FILE_UPDATE = 1,
    TRACTFS_FILE_CREATE = 2 /* makes the file, or empties it */
};

/* A platform's own files, in place of a directory. They form one flat set, with short ASCII names.
 * All the functions are needed, and are called from several threads at once. Each returns
 * TRACTFS_OK, or TRACTFS_NOT_FOUND, TRACTFS_FULL or TRACTFS_IO. A file may be open several times,
 * and may be renamed or removed while it is. Only one store at a time may use the set. */
typedef struct tractfs_storage {
    size_t struct_size;
    void *context;
    /* Gives a number from 0 up. */
    int (*open)(void *context, const char *name, int mode, int *file);
    void (*close)(void *context, int file);
    /* Reads less than `size` only at the end of the file. */
    int (*read)(void *context, int file, uint64_t offset, void *buffer, size_t size, size_t *got);
    /* Writes all of it. The offset is never beyond the end. */
    int (*write)(void *context, int file, uint64_t offset, const void *data, size_t size);
    int (*size)(void *context, int file, uint64_t *size);
    int (*truncate)(void *context, int file, uint64_t size);
    /* After it, what was written to the file survives a power cut. */
    int (*sync)(void *context, int file);
    /* Likewise for the names that were made, changed or removed. */
    int (*sync_names)(void *context);
    /* In one step, and in place of any file that has the new name. */
    int (*rename)(void *context, const char *from, const char *to);
    int (*remove)(void *context, const char *name);
    /* Calls `visit` with `visitor` and each name, and stops if that gives anything but 0. `visit`
     * may call the other functions. */
    int (*list)(void *context, int (*visit)(void *visitor, const char *name), void *visitor);
    /* In bytes. */
    int (*space)(void *context, uint64_t *total, uint64_t *available);
} tractfs_storage;

enum {
    TRACTFS_OPEN_READ_ONLY = 1,
    TRACTFS_OPEN_EXISTING = 2,   /* makes no store */
    TRACTFS_UPKEEP_BY_CALLS = 4, /* the store is reclaimed and shrunk only in tractfs_upkeep */
    TRACTFS_NO_UNDELETE = 8      /* what is deleted or saved over is not kept for a week */
};

typedef struct tractfs_options {
    size_t struct_size;
    uint64_t flags;
    uint64_t cache_size; /* bytes of memory for decoded areas; 64 MiB by default */
    const tractfs_storage *storage;
    /* Hears of trouble that no call can report, such as damage that upkeep meets. It is called from
     * any thread, and must not call the library. */
    void (*warn)(void *context, const char *message);
    void *warn_context;
} tractfs_options;

/* Opens the store in that directory, and first makes it if it is missing or empty. With `storage`,
 * the path only names it in messages. */
TRACTFS_API int tractfs_open(const char *path, const tractfs_options *options,
                             tractfs_store **store);
/* Finishes the saves that have begun, makes next durable, and frees the store and its games, even
 * when it fails. It fails too if a save did and tractfs_wait has not said so. It evicts
 * nothing, so put what has changed first. NULL is harmless. */
TRACTFS_API int tractfs_close(tractfs_store *store);

#define TRACTFS_FOREVER UINT32_MAX

/* Reclaims and shrinks for up to that long, and gives TRACTFS_PENDING if more is due. It is needed
 * only with TRACTFS_UPKEEP_BY_CALLS. TRACTFS_FOREVER does all that there is to do, due or not. */
TRACTFS_API int tractfs_upkeep(tractfs_store *store, uint32_t microseconds);

/* ---- Games ---- */

/* Gives the handle for that name, which lasts until the store closes. A game that does not exist
 * has no areas and no slots, and its first change makes it. A name is a directory's: 1 to 255
 * bytes, with no '/', and not "." or "..". */
TRACTFS_API int tractfs_open_game(tractfs_store *store, const char *name, tractfs_game **game);
/* By name. */
TRACTFS_API int tractfs_list_games(tractfs_store *store, tractfs_list **games);
/* Begins anew, and keeps the slots. Next becomes that slot of `pristine`, or its next if `slot` is
 * NULL, or empty if `pristine` is. It shares every byte, however large the world. */
TRACTFS_API int tractfs_new_game(tractfs_game *game, tractfs_game *pristine, const char *slot);
/* Makes `copy`, which must not exist yet, from that slot, which it gets too; or from next if `slot`
 * is NULL. */
TRACTFS_API int tractfs_fork(tractfs_game *game, const char *slot, tractfs_game *copy);
/* Its areas and slots move to `to`, which must not exist yet. */
TRACTFS_API int tractfs_rename_game(tractfs_game *game, tractfs_game *to);
TRACTFS_API int tractfs_delete_game(tractfs_game *game);

/* ---- Areas ----
 *
 * An area's name is a relative path, such as "maps/3_4", of up to 1,024 bytes. Letter case counts.
 * No area can be where another has a folder. ".slot" and ".checkpoints" are reserved. */

/* Replaces the area whole, or makes it. Its version starts at 1, and rises only if the bytes
 * differ. Within 5 seconds it is durable in next. If the store cannot take it, then until the area
 * is put again the next save fails too, and so does each that would replace a slot. */
TRACTFS_API int tractfs_put(tractfs_game *game, const char *area, const void *data, size_t size);
/* A number that changes whenever a load, or anything like one, replaces next. */
TRACTFS_API uint64_t tractfs_epoch(tractfs_game *game);
/* The same as tractfs_put, but TRACTFS_STALE if the epoch is over. For a write that begins before
 * its put: take the epoch when the job is queued, and an old world cannot leak into a new one. */
TRACTFS_API int tractfs_put_in(tractfs_game *game, uint64_t epoch, const char *area,
                               const void *data, size_t size);
/* Gives all the bytes, with a NUL after them, for tractfs_free. */
TRACTFS_API int tractfs_get(tractfs_game *game, const char *area, void **data, size_t *size);
/* Reads less than `size` only at the end of the area. */
TRACTFS_API int tractfs_read(tractfs_game *game, const char *area, uint64_t offset, void *buffer,
                             size_t size, size_t *got);
/* A load takes versions back too, and an area that was removed may count anew. */
TRACTFS_API int tractfs_stat(tractfs_game *game, const char *area, uint64_t *size,
                             uint64_t *version);
TRACTFS_API int tractfs_remove(tractfs_game *game, const char *area);
/* Those whose names begin with the prefix, or all for NULL, in the order of their names' bytes. */
TRACTFS_API int tractfs_list_areas(tractfs_game *game, const char *prefix, tractfs_list **areas);

/* ---- Slots ----
 *
 * A slot's name is any text of up to 4,096 bytes. */

#define TRACTFS_QUICKSAVE "Quicksave"

typedef struct tractfs_slot_info {
    size_t struct_size;
    const char *title;  /* up to 64 KiB */
    uint64_t play_time; /* seconds */
    const void *picture;
    size_t picture_size;
    const void *extra; /* the engine's own bytes */
    size_t extra_size;
    /* Unless it is 0, the name is that of a ring of this many autosaves. The new slot is called
     * "NAME 1", "NAME 2" and so on, and the ring's oldest go for good. */
    uint64_t ring;
} tractfs_slot_info;

/* Saves next in that slot, in place of what it held, and returns when that is durable. After a
 * crash the slot is the old one or the new one, whole. */
TRACTFS_API int tractfs_save(tractfs_game *game, const char *slot, const tractfs_slot_info *info);
/* The same, but it returns at once. The slot has every change that returned before this call, and
 * none that began after it. */
TRACTFS_API int tractfs_save_async(tractfs_game *game, const char *slot,
                                   const tractfs_slot_info *info, uint64_t *ticket);
/* Gives that save's result, or TRACTFS_PENDING if it is not over in time. 0 only asks. */
TRACTFS_API int tractfs_wait(tractfs_game *game, uint64_t ticket, uint32_t microseconds);

/* Makes next what the slot holds. Unsaved changes are lost, and no put that was under way lands
 * afterwards. Like the calls below, it first waits for the saves that have begun. */
TRACTFS_API int tractfs_load(tractfs_game *game, const char *slot);
/* Quits without saving: it loads prev, or the newest slot if prev was deleted. A game that has not
 * been saved goes back to how it began. */
TRACTFS_API int tractfs_discard(tractfs_game *game);
/* Newest first. It loads none of them. */
TRACTFS_API int tractfs_list_slots(tractfs_game *game, tractfs_list **slots);
/* These give the bytes for tractfs_free, with a size of 0 if the slot was saved with none. */
TRACTFS_API int tractfs_slot_picture(tractfs_game *game, const char *slot, void **data,
                                     size_t *size);
TRACTFS_API int tractfs_slot_extra(tractfs_game *game, const char *slot, void **data, size_t *size);
/* The new name must be free. An autosave leaves its ring, and so stays. */
TRACTFS_API int tractfs_rename_slot(tractfs_game *game, const char *slot, const char *name);
TRACTFS_API int tractfs_delete_slot(tractfs_game *game, const char *slot);

/* ---- Streaming ----
 *
 * The library can choose which areas the engine holds in memory. An area's *juice* is its nearness
 * to the player, plus what lingers of the last visit. Neighbours are those that were set, or else
 * follow from coordinates in names, such as "3_4", "r.-1.2.mca" or "3/4". */

enum {
    TRACTFS_STREAM_MISSING = 1 /* neighbours that do not exist are loaded too, to be generated */
};

/* Both functions are called only inside tractfs_stream and tractfs_set_streaming, on that thread.
 * They may call the library, but for those two and tractfs_close, and either may be NULL. In them
 * tractfs_epoch gives the epoch that the area was read in, so no write reaches a later world. */
typedef struct tractfs_streaming {
    size_t struct_size;
    void *context;
    /* The bytes last until it returns, and are NULL for an area that does not exist. */
    void (*load)(void *context, const char *area, const void *data, size_t size);
    /* The place to put an area that has changed. With `is_stale`, a load has replaced the world
     * that it came from, and a put from here gives TRACTFS_STALE. */
    void (*evict)(void *context, const char *area, int is_stale);
    uint64_t flags;
    uint64_t capacity; /* bytes of loaded areas, above which the least juice goes; no limit */
    double linger;     /* seconds that an area stays once the player is not in or beside it */
} tractfs_streaming;

/* Evicts all that is loaded, and from now on streams so; or not at all, for NULL. */
TRACTFS_API int tractfs_set_streaming(tractfs_game *game, const tractfs_streaming *streaming);
/* Call it each frame with the player's area, which is loaded when it returns. It also loads the
 * neighbours and evicts, for about that long, and gives TRACTFS_PENDING if more is left. An area
 * that cannot be read is not loaded, and its error is returned. After a load, all areas are first
 * evicted as stale, however long that takes. */
TRACTFS_API int tractfs_stream(tractfs_game *game, const char *player, uint32_t microseconds);
/* Up to 64 areas, one on each line, named relative to this one's folder. NULL or "" goes back to
 * the coordinates. The area must exist, and the list is saved with it. */
TRACTFS_API int tractfs_set_neighbours(tractfs_game *game, const char *area,
                                       const char *neighbours);
/* `engagement` is the seconds that the player has spent there since the store was opened, and
 * `recency` the same, halved for each 10 minutes since the last visit. */
TRACTFS_API int tractfs_interest(tractfs_game *game, const char *area, double *juice,
                                 double *engagement, double *recency);

/* ---- Bug reports and clouds ---- */

/* Writes the slot to one file, in place of any that is there, whole or not at all. */
TRACTFS_API int tractfs_export(tractfs_game *game, const char *slot, const char *path);
/* Adds that file's slot under this name, which must be free; or for NULL under the one that it had.
 * Next stays as it is. The file may come from anyone. */
TRACTFS_API int tractfs_import(tractfs_game *game, const char *path, const char *slot);

typedef struct tractfs_cloud {
    size_t struct_size;
    const char *directory; /* which something else carries between machines, as Steam Cloud does */
    const char *machine;   /* this one's name, for the other side of a conflict to show */
    uint64_t max_bytes;    /* that the directory may hold; no limit */
    uint64_t max_files;    /* likewise */
} tractfs_cloud;

/* Brings in what other machines have put in the directory, and then puts this store's news there,
 * as files that never change. Call it before play and after. A game that has moved on in both
 * places stays as it is here, and is listed in `conflicts` until it is resolved. `conflicts`
 * may be NULL. A game that takes another machine's next is as after a load. Slots are also deleted
 * and renamed as they were there. With TRACTFS_OVER_QUOTA the news has been brought in, and the
 * directory is as it was. */
TRACTFS_API int tractfs_sync(tractfs_store *store, const tractfs_cloud *cloud,
                             tractfs_list **conflicts);

enum {
    TRACTFS_KEEP_HERE = 1,
    TRACTFS_KEEP_THERE = 2
};

/* Makes next that side's. The game gets the slots of both, so nothing is lost. Of two with one name
 * the losing side's becomes "NAME (MACHINE)", and if that side had unsaved changes they become a
 * slot "from-MACHINE-TIME". Of several other machines, "there" is the one that synced last. */
TRACTFS_API int tractfs_resolve(tractfs_game *game, int side);

#ifdef __cplusplus
}
#endif

#endif
