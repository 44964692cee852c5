/* Renaming. Everything that can fail is done before any name moves. */
#include <stdio.h>
#include <string.h>

#include "core/index/compare.h"
#include "core/live/inheritance.h"
#include "core/live/names.h"

/* One node on its way to another name. */
struct move {
    struct node *node, *whiteout, *to;
    char *name;
    uint64_t id, version;
    bool has_past;
};

static void move_free(struct move *move)
{
    node_put(&move->whiteout);
    free(move->name);
}

/* The context is how many levels of directories still fit. */
static int check_fit(void *context, struct view path, const struct entry *none,
                     const struct entry *entry)
{
    (void)none;
    unsigned levels = path.size ? 2 : 1;
    for (size_t i = 0; i < path.size; i++)
        levels += path.data[i] == '/';
    return S_ISDIR(entry->mode) && levels > *(const unsigned *)context ? -ENAMETOOLONG : 0;
}

static int check_directory_move(struct node *node, struct node *to)
{
    struct store *store = node->store;
    if (node_save(node) != node_save(to))
        return -EXDEV;
    for (const struct node *above = to; above; above = above->parent)
        if (above == node)
            return -EINVAL;
    unsigned depth = node_depth(to);
    if (depth <= node_depth(node->parent))
        return 0;
    TRY(live_flush(store, node_save(node)));
    unsigned room = DEPTH_MAX - least(depth, DEPTH_MAX);
    if (node->entry.descendants - node->entry.areas < room)
        return 0;
    return OUTSIDE_LOCK(store,
                        entries_compare(&store->blobs, NULL, &node->entry, check_fit, &room));
}

/* The area goes on from the version of what it replaces, or of what the path last was. */
static int choose_version(struct move *move, struct node *replaced)
{
    struct entry past, current;
    int has_past = replaced && S_ISREG(replaced->entry.mode);
    if (has_past && node_current(replaced, &past) < 0)
        past = replaced->entry;
    if (!has_past)
        has_past = name_past(move->to, move->name, &past);
    TRY(has_past);
    move->has_past = has_past;
    move->version = 1;
    if (!has_past)
        return 0;
    struct area *area = move->node->area;
    if (area && area->anew)
        TRY(area_chunk_against(area, &past.content));
    TRY(node_current(move->node, &current));
    int same = live_same_bytes(move->node->store, past.content, current.content);
    TRY(same);
    move->version = same ? past.version : past.version + 1;
    return 0;
}

static int prepare(struct move *move, struct node *node, struct node *to, const char *name,
                   struct node *replaced)
{
    *move = (struct move){.node = node, .to = to, .name = strdup(name), .id = node->entry.id};
    if (!move->name)
        return -ENOMEM;
    /* If the other save cannot be flushed, a commit would remove the file from this save and never
     * add it there. */
    const struct save *save = node_save(to);
    if (save && save != node_save(node))
        TRY(live_save(save)->stuck);
    if (S_ISREG(node->entry.mode))
        TRY(choose_version(move, replaced));
    /* A fork of the other save may have this id. */
    if (node->tree != to->tree)
        TRY(live_new_id(node->store, &move->id));
    return name_prepare_vacancy(node, &move->whiteout);
}

static void arrive(struct move *move, bool replaces)
{
    struct node *node = move->node;
    free(node->name);
    node->name = TAKE(move->name);
    node->entry.id = move->id;
    node->entry.version = move->version;
    name_occupy(node, move->to);
    live_note(node, replaces ? FILE_REWRITTEN : FILE_CREATED);
    live_note(node, FILE_FINISHED);
    if (S_ISDIR(node->entry.mode))
        live_owe_checkpoint(node->store, node_save(node));
    struct area *area = node->area;
    if (!area)
        return;
    /* What a crash would bring back belonged to the old path. */
    area_end_rewrite(area);
    area->has_base = move->has_past || !area->unsettled;
    area->base = area->overlay.stored;
    if (move->has_past)
        area->unsettled = false;
    area->anew = false;
    area_update(area);
}

static int rename_saves(struct store *store, struct node *node, struct node *to, const char *name,
                        struct node *other, bool exchange)
{
    if (save_is_read_only(node->save) || (other && save_is_read_only(other->save)))
        return -EROFS;
    if (!node->save || to != store->top || (other && !other->save))
        return -EXDEV;
    if (exchange)
        return top_exchange(store, node->save, other->save);
    TRY(live_flush(store, node->save));
    /* A loose file of the new name may have gone just now. */
    TRY(live_flush(store, store->top->save));
    if (other)
        TRY(top_remove(store, other->save, false));
    struct save *save = node->save;
    AUTO_INHERITANCE struct inheritance inheritance = {0};
    TRY(inheritance_foresee(&store->catalog, save, name, &inheritance));
    TRY(top_rename(store, save, name));
    inheritance_record(&store->catalog, save, &inheritance);
    return 0;
}

static int check_replacement(const struct node *node, const struct node *other, unsigned flags)
{
    if (!other)
        return flags & RENAME_EXCHANGE ? -ENOENT : 0;
    if (flags & RENAME_NOREPLACE)
        return -EEXIST;
    if (other->kind != NODE_LIVE)
        return -EPERM;
    if (flags & RENAME_EXCHANGE)
        return 0;
    if (S_ISDIR(node->entry.mode) != S_ISDIR(other->entry.mode))
        return S_ISDIR(other->entry.mode) ? -EISDIR : -ENOTDIR;
    return other != node && other->entry.names ? -ENOTEMPTY : 0;
}

int name_move(struct node *from, const char *name, struct node *to, const char *new_name,
              unsigned flags)
{
    struct store *store = from->store;
    bool exchange = flags == RENAME_EXCHANGE;
    AUTO_NODE struct node *node = NULL, *other = NULL, *vacancy = NULL;
    TRY(node_child(from, name, &node));
    TRY(name_find(to, new_name, &other));
    if (node->kind != NODE_LIVE || (to->kind != NODE_LIVE && to->kind != NODE_TOP))
        return node->kind == NODE_CHECKPOINTS ? -EPERM : -EROFS;
    TRY(check_replacement(node, other, flags));
    TRY(store_require_writable(store, NULL));
    if (node == other)
        return 0;
    if (node->save || (other && other->save))
        return rename_saves(store, node, to, new_name, other, exchange);
    if (S_ISDIR(node->entry.mode))
        TRY(check_directory_move(node, to));
    if (exchange && S_ISDIR(other->entry.mode))
        TRY(check_directory_move(other, from));
    TRY(live_begin(from, CHANGE_EMPTIES, 0));
    TRY(live_begin(to, CHANGE_EMPTIES, 0));
    TRY(live_protect_name(to, new_name));

    if (!exchange)
        area_note_vacating(node, new_name);
    AUTO(move_free) struct move forth = {0}, back = {0};
    TRY(prepare(&forth, node, to, new_name, other));
    if (exchange)
        TRY(prepare(&back, other, from, name, node));
    else if (other)
        TRY(name_prepare_vacancy(other, &vacancy));
    live_note(node, FILE_REMOVED);
    name_vacate(node, forth.whiteout, false);
    if (other)
        name_vacate(other, exchange ? back.whiteout : vacancy, !exchange);
    arrive(&forth, other != NULL);
    if (exchange)
        arrive(&back, true);
    return 0;
}

int node_rename(struct store *store, struct node *from, const char *name, struct node *to,
                const char *new_name, unsigned flags)
{
    if (flags != 0 && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return -EINVAL;
    CLAIM(claim, store);
    claim_names(&claim, from, name, to, new_name);
    return name_move(from, name, to, new_name, flags);
}
