#include "core/views.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/saves/states.h"

struct tree_view {
    struct held_state held;
    struct node *top; /* referenced */
};

/* A node must hang in a save. This one hangs among the checkpoints, under a name with a slash,
 * which no lookup can ask for. */
static int hang(struct store *store, struct save *save, struct tree_view *view)
{
    AUTO_NODE struct node *root = NULL;
    AUTO_NODE struct node *checkpoints = NULL;
    char name[32];
    snprintf(name, sizeof name, "/%" PRIu64, view->held.hold.token);
    TRY(node_of_save(store, save, &root));
    TRY(node_child(root, CHECKPOINTS_NAME, &checkpoints));
    TRY(node_from_entry(checkpoints, name, &view->held.hold.root, &view->top));
    view->top->kind = NODE_SNAPSHOT;
    return 0;
}

int tree_view_open_root(struct store *store, const char *name, const struct entry *root,
                        struct tree_view **view, struct fault *fault)
{
    CLAIM(claim, store);
    struct save *save;
    TRY(claim_save(&claim, name, &save, fault));
    *view = calloc(1, sizeof **view);
    if (!*view)
        return explain(store, -ENOMEM, "read", name, fault);
    root_hold(&(*view)->held, store, root);
    return explain(store, hang(store, save, *view), "read", name, fault);
}

int tree_view_open(struct store *store, const struct state *state, struct tree_view **view,
                   struct fault *fault)
{
    AUTO_HELD struct held_state held = {0};
    TRY(state_hold(&held, store, state, fault));
    return tree_view_open_root(store, state->save, &held.hold.root, view, fault);
}

void tree_view_close(struct tree_view **variable)
{
    AUTO_FREE struct tree_view *view = TAKE(*variable);
    if (!view)
        return;
    if (view->top)
        node_forget(view->held.store, view->top, 1);
    state_release(&view->held);
}

struct node *tree_view_top(const struct tree_view *view)
{
    return view->top;
}

int tree_view_find(const struct tree_view *view, const char *path, struct found *found)
{
    return node_resolve_from(view->held.store, view->top, path, found);
}

int nodes_are_equal(struct store *store, struct node *a, struct node *b)
{
    CLAIM(claim, store);
    struct entry first, second;
    claim_nodes(&claim, a, b);
    TRY(node_current(a, &first));
    TRY(node_current(b, &second));
    if ((first.mode & S_IFMT) != (second.mode & S_IFMT))
        return 0;
    if (S_ISDIR(first.mode))
        return OUTSIDE_LOCK(store, entry_equivalent(store_blobs(store), &first, &second));
    return live_same_bytes(store, first.content, second.content);
}
