#include "fs/games/placeholders.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/bytes.h"
#include "fs/games/portable.h"
#include "fs/text/globs.h"

/* Passes over the word, if the text starts with it. */
static bool take(const char **text, const char *word)
{
    size_t length = strlen(word);
    if (strncasecmp(*text, word, length) != 0)
        return false;
    *text += length;
    return true;
}

static void put_quoted(struct bytes *glob, const char *text)
{
    char quoted[PATH_MAX];
    if (glob_quote(text, quoted) == 0)
        bytes_put(glob, quoted, strlen(quoted));
    else
        glob->failed = true;
}

/* Fills in those that may come after the start. Returns false for one with no meaning. */
static bool put_rest(const struct placeholders *values, const char *rest, bool quotes_brackets,
                     struct bytes *glob)
{
    char id[24];
    while (*rest) {
        if (*rest == '[' && quotes_brackets)
            bytes_put(glob, "\\", 1);
        if (*rest != '<') {
            bytes_put(glob, rest++, 1);
        } else if (take(&rest, ACCOUNT_PLACEHOLDER)) {
            put_quoted(glob, ACCOUNT_PLACEHOLDER);
        } else if (take(&rest, "<osUserName>")) {
            if (values->user)
                put_quoted(glob, values->user);
            else
                bytes_put(glob, "*", 1);
        } else if (values->game_id && take(&rest, "<storeGameId>")) {
            snprintf(id, sizeof id, "%" PRIu64, values->game_id);
            put_quoted(glob, id);
        } else if (values->base && take(&rest, "<game>")) {
            put_quoted(glob, basename(values->base));
        } else {
            return false;
        }
    }
    return true;
}

/* Takes out each "." and "..", the second with the name before it. */
static void resolve_dots(char *glob)
{
    char *end = glob;
    for (const char *name = glob; *name;) {
        size_t length = 1 + strcspn(name + 1, "/");
        if (length == strlen("/..") && has_prefix(name, "/..")) {
            while (end > glob && *--end != '/')
                continue;
        } else if (length != strlen("/.") || name[1] != '.') {
            memmove(end, name, length);
            end += length;
        }
        name += length;
    }
    end[end == glob] = '\0';
}

static int add_spelling(const struct placeholders *values, const char *start, const char *rest,
                        bool quotes_brackets, struct texts *globs)
{
    AUTO_BYTES struct bytes glob = {0};
    put_quoted(&glob, start);
    if (!put_rest(values, rest, quotes_brackets, &glob))
        return 0;
    bytes_put_fixed(&glob, 0, 1);
    /* A path that is too long names nothing. */
    if (glob.failed || glob.data[0] != '/' || glob.size > PATH_MAX)
        return 0;
    resolve_dots((char *)glob.data);
    return texts_add(globs, (char *)glob.data);
}

/* `start` is plain. Brackets are part of a name, as in "[Studio] Quest", unless they hold a range
 * or a bracket. */
static int add_glob(const struct placeholders *values, const char *start, const char *rest,
                    struct texts *globs)
{
    const char *bracket = strchr(rest, '[');
    if (!start)
        return 0;
    bool is_name = bracket && bracket[1] && bracket[1] != '[' && bracket[2] != '-';
    TRY(add_spelling(values, start, rest, is_name, globs));
    return bracket ? add_spelling(values, start, rest, !is_name, globs) : 0;
}

static int fill_in_drive(const struct placeholders *values, const char *pattern,
                         struct texts *globs)
{
    const char *rest = pattern;
    if (take(&rest, "C:"))
        return add_glob(values, values->drive, rest, globs);
    for (const struct windows_directory *known = windows_directories; known->pattern; known++) {
        char start[2 * PATH_MAX];
        rest = pattern;
        if (!take(&rest, known->placeholder))
            continue;
        const char *user = strchr(known->pattern, '*');
        if (user)
            snprintf(start, sizeof start, "%s/users/%s%s", values->drive, values->user, user + 1);
        else
            snprintf(start, sizeof start, "%s/%s", values->drive, known->pattern);
        TRY(add_glob(values, start, rest, globs));
    }
    return 0;
}

int placeholders_fill(const struct placeholders *values, const char *pattern, struct texts *globs)
{
    const char *rest = pattern;
    if (take(&rest, "<base>") || take(&rest, "<root>/<game>"))
        return add_glob(values, values->base, rest, globs);
    if (take(&rest, "<root>"))
        return add_glob(values, has_prefix(rest, "/userdata/") ? values->steam : values->root, rest,
                        globs);
    if (values->drive)
        return fill_in_drive(values, pattern, globs);
    if (take(&rest, "<home>") || take(&rest, "~"))
        return add_glob(values, values->home, rest, globs);
    if (take(&rest, "<xdgData>"))
        return add_glob(values, values->data, rest, globs);
    if (take(&rest, "<xdgConfig>"))
        return add_glob(values, values->config, rest, globs);
    return pattern[0] == '/' && values->home ? add_glob(values, "", rest, globs) : 0;
}

int placeholders_fill_account(const char *glob, const char *account, char filled[PATH_MAX])
{
    size_t length = 0;
    while (*glob) {
        if (length + strlen(account) + 1 >= PATH_MAX)
            return -ENAMETOOLONG;
        /* Two stars would stand for any depth. */
        bool follows_star = length && filled[length - 1] == '*';
        if (!take(&glob, ACCOUNT_PLACEHOLDER))
            filled[length++] = *glob++;
        else if (account[0] != '*' || (!follows_star && *glob != '*'))
            length = stpcpy(filled + length, account) - filled;
    }
    filled[length] = '\0';
    return 0;
}
