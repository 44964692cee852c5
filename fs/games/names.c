#include "fs/games/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Leaves room for what tells two saves apart, and for what a pull adds to a copy's name. */
#define DEFAULT_NAME_MAX 100

/* A name that is made of these, their plurals, digits and punctuation says nothing. Identities
 * depend on this list, so it never changes. */
static const char *const common_words[] = {
    "account",    "app",     "application", "auto",     "backup",     "bin",    "cfg",
    "character",  "cloud",   "common",      "config",   "content",    "dat",    "data",
    "db",         "default", "dir",         "document", "file",       "folder", "game",
    "home",       "ini",     "json",        "linux",    "local",      "low",    "main",
    "media",      "mnt",     "my",          "opt",      "persistent", "player", "pref",
    "preference", "profile", "program",     "progress", "quick",      "remote", "roaming",
    "sav",        "save",    "saved",       "setting",  "share",      "slot",   "srv",
    "state",      "steam",   "storage",     "tmp",      "txt",        "user",   "var",
    "win",        "window",  "world",       "x",        "xml"};

static bool is_letter(char byte)
{
    bool is_beyond_ascii = (unsigned char)byte >= 0x80;
    return is_beyond_ascii || isalpha((unsigned char)byte);
}

static bool is_all_common(const char *name)
{
    /* Whether common words lead up to each position. Words run together, as in "savedata". */
    bool reached[NAME_MAX + 2] = {true};
    size_t length = strnlen(name, NAME_MAX);
    for (size_t at = 0; at < length; at++) {
        if (!reached[at])
            continue;
        if (!is_letter(name[at]))
            reached[at + 1] = true;
        for (size_t i = 0; i < COUNT_OF(common_words); i++) {
            size_t end = at + strlen(common_words[i]);
            if (end > length || strncasecmp(name + at, common_words[i], end - at) != 0)
                continue;
            reached[end] = true;
            if (tolower((unsigned char)name[end]) == 's')
                reached[end + 1] = true;
        }
    }
    return reached[length];
}

bool name_says_which_game(const char *name)
{
    return name[0] != '<' && strcmp(name, "C:") != 0 && !strpbrk(name, "*?") &&
           !is_all_common(name);
}

bool path_names_a_game(const char *path)
{
    struct name title;
    title_from_path(path, &title);
    return title.text[0];
}

void title_from_path(const char *path, struct name *title)
{
    title->text[0] = '\0';
    while (path[0]) {
        struct name name;
        size_t length = strcspn(path, "/");
        snprintf(name.text, sizeof name.text, "%.*s", (int)length, path);
        if (name_says_which_game(name.text))
            snprintf(title->text, sizeof title->text, "%s", name.text + strspn(name.text, "."));
        path += length;
        path += strspn(path, "/");
    }
}

static bool continues_a_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

void name_from_title(const char *title, struct name *name)
{
    size_t length = 0;
    bool after_gap = false;
    for (const char *at = title; *at && length + 2 < NAME_MAX; at++) {
        if (length >= DEFAULT_NAME_MAX && !continues_a_character(*at))
            break;
        bool is_kept = is_letter(*at) || isdigit((unsigned char)*at);
        if (length && !after_gap && strchr("._", *at) && isalnum((unsigned char)at[1]))
            is_kept = true;
        if (!is_kept) {
            after_gap = after_gap || *at != '\'';
            continue;
        }
        if (after_gap && length)
            name->text[length++] = '-';
        name->text[length++] = *at;
        after_gap = false;
    }
    name->text[length] = '\0';
}
