#include "fs/games/findings.h"

#include <stdio.h>
#include <string.h>

#include "fs/system/mount_table.h"
#include "fs/text/globs.h"

void found_path_free(struct found_path *found)
{
    free(found->path);
    free(found->last);
    free(found->real);
}

void finding_free(struct finding *finding)
{
    for (size_t i = 0; i < finding->count; i++)
        found_path_free(&finding->paths[i]);
    free(finding->paths);
    finding->paths = NULL;
    finding->count = 0;
    rule_free(&finding->rule);
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        finding_free(&findings->items[i]);
    free(findings->items);
    texts_free(&findings->problems);
    texts_free(&findings->awaited);
}

char *found_path_glob(const struct found_path *found)
{
    char quoted[PATH_MAX];
    char *glob;
    if (!found->last || glob_quote(found->path, quoted) < 0)
        return strdup(found->path);
    return asprintf(&glob, "%s/%s", quoted, found->last) >= 0 ? glob : NULL;
}

/* Wine links its old names for directories to the new ones, so one place has several paths. */
bool found_path_is_within(const struct found_path *inner, const struct found_path *outer)
{
    const char *inner_path = inner->real;
    const char *outer_path = outer->real;
    if (!path_is_within(inner_path, outer_path))
        return false;
    if (!outer->last)
        return true;
    const char *below = inner_path + strlen(outer_path);
    if (!below[0])
        return inner->last && strcmp(inner->last, outer->last) == 0;
    return glob_reach(outer->last, below + 1, MATCH_ANY_DEPTH) == REACH_INSIDE;
}

struct width finding_width(const struct finding *finding)
{
    struct width total = {0};
    for (size_t i = 0; i < finding->count; i++) {
        const struct width *width = &finding->paths[i].width;
        total.files += width->too_wide ? 0 : width->files;
        total.size += width->too_wide ? 0 : width->size;
    }
    return total;
}

static bool covers(const struct found_path *outer, const struct found_path *inner)
{
    bool are_alike = !outer->width.too_wide == !inner->width.too_wide;
    return are_alike && found_path_is_within(inner, outer);
}

int finding_add_path(struct finding *finding, struct found_path *found)
{
    for (size_t i = 0; i < finding->count; i++)
        if (covers(&finding->paths[i], found))
            return 0;
    size_t kept = 0;
    for (size_t i = 0; i < finding->count; i++) {
        if (covers(found, &finding->paths[i]))
            found_path_free(&finding->paths[i]);
        else
            finding->paths[kept++] = finding->paths[i];
    }
    finding->count = kept;
    struct found_path *paths = reallocarray(finding->paths, kept + 1, sizeof *paths);
    if (!paths)
        return -ENOMEM;
    finding->paths = paths;
    paths[finding->count++] = *found;
    *found = (struct found_path){0};
    return 0;
}
