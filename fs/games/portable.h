/* Paths in a form that is the same on every machine, with the placeholders of Ludusavi's manifest.
 *
 *   ~/.local/share/crawl/saves                          <xdgData>/crawl/saves
 *   ~/.var/app/ID/data/crawl/saves                      <xdgData>/crawl/saves
 *   PREFIX/drive_c/users/NAME/My Documents/Quest        <winDocuments>/Quest
 *   LIBRARY/steamapps/common/Quest/saves                <root>/steamapps/common/Quest/saves
 *
 * A path that lies under none of those directories stays as it is. */
#ifndef TRACTFS_PORTABLE_H
#define TRACTFS_PORTABLE_H

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct portable_path {
    char text[PATH_MAX + 32];
    char prefix[PATH_MAX];  /* the Wine prefix that it lies in; or empty */
    char library[PATH_MAX]; /* the Steam library likewise */
    uint32_t steam_id;      /* if the path itself has one; or 0 */
};

/* The path is absolute, and need not exist. A glob's wildcards stay as they are. */
void portable_path_of(const char *path, struct portable_path *portable);

/* The same for a glob in which a backslash quotes, and does so in the result too. */
int portable_glob_of(const char *glob, char portable[PATH_MAX]);

/* A directory of Windows, and one of the places below drive_c where a Wine prefix may have it. */
struct windows_directory {
    const char *placeholder;
    const char *pattern; /* a "*" is the user's name */
};

/* The more particular come first. Ends in a zeroed item. */
extern const struct windows_directory windows_directories[];

/* These are absolute, or empty if the user has no home. */
struct user_directories {
    char home[PATH_MAX], data[PATH_MAX], config[PATH_MAX];
};

void user_directories_find(struct user_directories *user);

#endif
