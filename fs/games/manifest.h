/* Ludusavi's manifest: the list of games, and of where each keeps its saves. */
#ifndef TRACTFS_MANIFEST_H
#define TRACTFS_MANIFEST_H

#include <linux/limits.h>
#include <stdint.h>

#include "core/base/array.h"
#include "core/saves.h"
#include "fs/text/texts.h"

#define MANIFEST_SIZE_MAX (128 * MIB)
#define MANIFEST_ADDRESS                                                                           \
    "https://raw.githubusercontent.com/mtkennerly/ludusavi-manifest/master/data/manifest.yaml"

/* Zeroed is empty. */
struct manifest_entry {
    struct name title;
    struct texts patterns;                     /* globs with placeholders, of saves */
    struct texts settings;                     /* the same, of files that hold only settings */
    struct texts not_on_linux, not_on_windows; /* those of the patterns */
    struct texts directories;                  /* that it may be installed in */
    struct texts prefixes;                     /* of Wine, that a user gave for it */
    struct name flatpak_id, lutris_id;         /* or empty */
    uint32_t steam_id, gog_id;                 /* or 0 */
    ARRAY(uint32_t) other_steam_ids;           /* of its demos, editions and so on */
};

void manifest_entry_free(struct manifest_entry *entry);
bool manifest_entry_has_steam_id(const struct manifest_entry *entry, uint32_t id);
/* Adds a path as a manifest or a user writes it. One that starts with a dot is in <base>. */
int manifest_add_path(struct texts *patterns, const char *path);
/* Adds what `other` has. An id that the entry has already stays. */
int manifest_entry_extend(struct manifest_entry *entry, const struct manifest_entry *other);

/* The entry lasts only for the call, which may change it. A failure ends the reading. */
typedef int manifest_visitor(void *context, struct manifest_entry *entry);

/* Visits each game. A malformed manifest is -EINVAL, with the line and the cause. Fields that are
 * not needed here are passed over, whatever they hold. */
int manifest_read(const char *path, manifest_visitor *visit, void *context, struct fault *fault);

/* Where `scan --update` keeps the manifest. */
int manifest_own_path(char path[PATH_MAX], struct fault *fault);
/* Appends the directories in which Ludusavi may keep its files. */
int ludusavi_directories(struct texts *directories);
/* The newer of that copy and Ludusavi's. Returns whether there is one. */
bool manifest_find(char path[PATH_MAX]);

#endif
