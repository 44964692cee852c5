/* Setting an area's neighbours. The list is the attribute that an engine would set on a mount. */
#include <string.h>

#include "core/cache/neighbours.h"
#include "core/library/areas.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Appends the list's lines, with a newline between them. */
static int copy_list(const char *path, const char *list, struct bytes *copy)
{
    if (has_prefix(list, BYTE_ORDER_MARK))
        list += strlen(BYTE_ORDER_MARK);
    struct view line;
    for (size_t count = 0; neighbours_next_line(&list, &line); count++) {
        char joined[PATH_MAX];
        if (count == NEIGHBOURS_MAX)
            return refuse(-E2BIG, "an area has at most %d neighbours", NEIGHBOURS_MAX);
        if (!neighbours_join(path, line, joined))
            return refuse(-EINVAL,
                          "'%.*s' cannot name a neighbour: from the area's folder it leads to no "
                          "area of the game",
                          (int)least(line.size, 400), (const char *)line.data);
        TRY(area_check_name(strchr(joined, '/') + 1));
        if (count)
            bytes_put(copy, "\n", 1);
        bytes_put(copy, line.data, line.size);
    }
    if (copy->size > XATTR_SIZE_MAX)
        return refuse(-E2BIG, "a list of neighbours has at most %d bytes", XATTR_SIZE_MAX);
    return describe(NULL, bytes_status(copy), "set the neighbours of", path);
}

static int let_saves_take_checkpoints(tractfs_game *game)
{
    CLAIM(claim, game->store);
    struct save *save;
    return game_claim(&claim, game, &save);
}

/* A load that comes after the look at the epoch kills the node, and that gives -ESTALE too. */
static int change_node(tractfs_game *game, uint64_t epoch, const struct found *area,
                       struct view list)
{
    if (game->epoch != epoch)
        return -ESTALE;
    if (!S_ISREG(area->status.st_mode))
        return -ENOENT;
    if (list.size)
        return node_set_xattr(game->store, area->node, NEIGHBOURS_XATTR, list, 0);
    int error = node_remove_xattr(game->store, area->node, NEIGHBOURS_XATTR);
    return error == -ENODATA ? 0 : error;
}

static int store_list(tractfs_game *game, uint64_t epoch, const char *path, struct view list)
{
    struct found area;
    TRY(let_saves_take_checkpoints(game));
    TRY(node_resolve(game->store, path, &area));
    int error = change_node(game, epoch, &area, list);
    node_forget(game->store, area.node, 1);
    return error;
}

static int set_neighbours(tractfs_game *game, const char *area, const char *neighbours)
{
    char path[PATH_MAX];
    AUTO_BYTES struct bytes list = {0};
    REQUIRE(game);
    uint64_t epoch = tractfs_epoch(game);
    TRY(area_check_name(area));
    streaming_path(game, area, path);
    TRY(copy_list(path, neighbours, &list));
    int error = store_list(game, epoch, path, bytes_view(&list));
    if (error)
        TRY(area_require_epoch(game, epoch, area));
    TRY(area_describe(game, error, "set the neighbours of", area));
    game->streamer.must_measure = true;
    return 0;
}

int tractfs_set_neighbours(tractfs_game *game, const char *area, const char *neighbours)
{
    return finish(set_neighbours(game, area, neighbours ? neighbours : ""));
}
