/* The saves that were found on this machine; see finder.h. */
#ifndef TRACTFS_FINDINGS_H
#define TRACTFS_FINDINGS_H

#include "core/saves.h"
#include "fs/games/rule.h"
#include "fs/games/width.h"

struct found_path {
    char *path;
    char *last; /* as in struct match */
    char *real; /* of `path`, with its links followed */
    struct width width;
};

/* One person's saves of one game, or where they would be. */
struct finding {
    struct name title;
    uint32_t steam_id, account; /* or 0 */
    struct name owner;          /* who that account is, if another has the game too; or empty */
    size_t number;              /* in the order of finding */
    bool is_installed;          /* as far as a launcher tells */
    bool is_steams;             /* Steam starts it */
    bool is_standby; /* the account has no files, so this is only for a save that waits */
    bool has_wanted_path;
    struct rule rule;
    /* What exists now. Of those that are not too wide, none lies in another. */
    struct found_path *paths;
    size_t count;
};

/* Zeroed is empty. */
struct findings {
    struct finding *items; /* by title */
    size_t count;
    struct texts problems; /* a sentence for each launcher's file that could not be read */
    struct texts awaited;  /* where a new game or a first save would show; see struct listings */
};

void found_path_free(struct found_path *found);
void finding_free(struct finding *finding);
void findings_free(struct findings *findings);

/* As `track` takes it, which the caller frees; NULL if there is no memory. */
char *found_path_glob(const struct found_path *found);
/* Whether all that the first stands for lies in the second. */
bool found_path_is_within(const struct found_path *inner, const struct found_path *outer);

/* Of its paths that are not too wide. */
struct width finding_width(const struct finding *finding);
/* Takes the path over and leaves it zeroed, unless the finding covers it already. */
int finding_add_path(struct finding *finding, struct found_path *found);

#endif
