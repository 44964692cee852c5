/* The backups that `import` is given, and the steps that each goes through.
 *
 * Each is read twice. The survey checks all of it, and finds the save in it and what it holds; so a
 * dry run knows as much as an import. Sending reads it again, into the store. */
#ifndef TRACTFS_IMPORT_BACKUPS_H
#define TRACTFS_IMPORT_BACKUPS_H

#include "core/imports.h"
#include "fs/cli/site.h"
#include "fs/import/places.h"
#include "fs/text/name_dates.h"

#define BACKUPS_MAX 10000

/* A directory or an archive. Ludusavi's differential backup has a second, its full one. */
struct backup_part {
    char *path;
    bool is_archive;
    bool is_own;         /* else another backup counts its size */
    struct texts wanted; /* sorted; with none, it is all of it */
};

struct hard_link {
    char *original, *path;
};

/* Zeroed is empty. */
struct backup {
    char *path;
    struct name name; /* for a named checkpoint; or empty */
    struct backup_part parts[2];
    size_t part_count;
    enum name_date dating;
    struct showings date;
    uint64_t packed; /* bytes that it takes on the disk */

    /* From the survey: */
    struct backup_facts facts;
    struct placement placement;
    ARRAY(struct hard_link) hard_links; /* by their originals */
    uint64_t files;
    uint64_t novel_size; /* of its files that no backup before it had, without their holes */
    uint64_t outside;    /* files that are no part of the save */
    struct texts unsafe; /* what is left out of the save's folder */
};

struct backups {
    struct backup *items;
    size_t count;
    struct texts passed_over; /* files among the backups that are none themselves */
};

/* finding.c. Appends the backup that the path is, or those that it holds. */
int backups_find(struct backups *backups, const char *path, const struct destination *destination,
                 struct fault *fault);

/* backups.c */

/* Appends one with no parts, which is valid until the next. */
int backups_add(struct backups *backups, const char *path, struct backup **backup,
                struct fault *fault);
/* It takes `wanted`, which may be NULL. A backup's own part is its first. */
int backup_add_part(struct backup *backup, const char *path, bool is_own, struct texts *wanted);
void backups_free(struct backups *backups);

struct backup_reader {
    /* As a member_visitor's. `end` gets a hash of the bytes. */
    int (*begin)(struct backup_reader *reader, const struct member *member);
    int (*data)(struct backup_reader *reader, struct view data, uint64_t offset);
    int (*end)(struct backup_reader *reader, const struct member *member, uint64_t hash);
};

/* Goes through the members of all its parts, but for the litter that macOS adds. */
int backup_read(const struct backup *backup, struct backup_reader *reader,
                struct progress *progress, struct fault *fault);
/* The hard links to a path are `count` from the one that this returns. */
const struct hard_link *backup_links_to(const struct backup *backup, const char *path,
                                        size_t *count);
/* A backup's digest is the sum of this for all that it puts in the save, but for directories. */
uint64_t member_digest(const char *path_in_save, const struct member *member, uint64_t hash);

/* ludusavi_backups.c */

bool is_ludusavi_game(const char *directory);
/* Appends the backups in one game's folder: the one with this name, or with NULL all. */
int ludusavi_add_game(struct backups *backups, const char *directory, const char *only,
                      struct fault *fault);
/* Of the folders of several games, takes the one that is the destination's. */
int ludusavi_add_one_of(struct backups *backups, const struct texts *directories,
                        const struct destination *destination, struct fault *fault);

/* survey.c. It reads nothing of an archive whose stamp the destination has. `seen` has the hashes
 * of the files of the backups before it. */
int backup_survey(struct backup *backup, const struct destination *destination, struct id_set *seen,
                  struct progress *progress, struct fault *fault);

/* sending.c. Runs a request for the operation "import". `is_unreadable` says whether a failure was
 * the backup's, and not the store's. */
int backup_send(const struct backup *backup, const struct destination *destination,
                struct site *site, json_t *request, json_t **result, bool *is_unreadable,
                struct fault *fault);

#endif
