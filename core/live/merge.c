#include "core/live/merge.h"

#include <stdio.h>
#include <string.h>

#include "core/file_roles.h"
#include "core/live/state.h"

/* What the load does to one name in a directory that is in memory. */
struct effect {
    struct node *directory; /* referenced */
    char *name;
    bool replaced; /* else it is a directory that stays, and takes this entry */
    struct entry entry;
};

/* One name whose entries differ. A mode of 0 is an entry that is not there. */
struct pair {
    char *name;
    struct entry live, target;
    bool decided; /* `target` is now what the name becomes */
};

/* One directory that is being merged. The walk keeps a stack of these. */
struct merge_frame {
    struct node *node; /* referenced, if it is in memory */
    struct entry live, target;
    ARRAY(struct pair) pairs;
    size_t next_pair;
    size_t first_effect;
    bool names_changed;
};

struct merge_stack {
    struct merge_frame *items;
    size_t count;
};

static const struct entry *if_present(const struct entry *entry)
{
    return entry->mode ? entry : NULL;
}

static void drop_effects(struct merge *merge, size_t keep)
{
    while (merge->effects.count > keep) {
        struct effect *effect = &merge->effects.items[--merge->effects.count];
        node_put(&effect->directory);
        free(effect->name);
    }
}

void merge_free(struct merge *merge)
{
    drop_effects(merge, 0);
    ARRAY_FREE(&merge->effects);
    node_put(&merge->root_node);
}

static int add_effect(struct merge *merge, struct node *directory, const char *name,
                      const struct entry *staying)
{
    if (!directory)
        return 0;
    AUTO_FREE char *copy = strdup(name);
    if (!copy)
        return -ENOMEM;
    TRY(ARRAY_EXTEND(&merge->effects, 1));
    struct effect *effect = &merge->effects.items[merge->effects.count - 1];
    *effect = (struct effect){.directory = directory, .name = TAKE(copy), .replaced = !staying};
    if (staying)
        effect->entry = *staying;
    directory->references++;
    return 0;
}

static void frame_free(struct merge_frame *frame)
{
    for (size_t i = 0; i < frame->pairs.count; i++)
        free(frame->pairs.items[i].name);
    ARRAY_FREE(&frame->pairs);
    node_put(&frame->node);
}

static struct merge_frame *top_of(const struct merge_stack *stack)
{
    return stack->items + stack->count - 1;
}

static void pop(struct merge_stack *stack)
{
    frame_free(top_of(stack));
    stack->count--;
}

static void stack_free(struct merge_stack *stack)
{
    while (stack->count)
        pop(stack);
    ARRAY_FREE(stack);
}

/* The node may be NULL. */
static int push(struct merge *merge, struct merge_stack *stack, struct node *node,
                struct entry live, struct entry target)
{
    struct merge_frame frame = {
        .node = node, .live = live, .target = target, .first_effect = merge->effects.count};
    TRY(ARRAY_ADD(stack, &frame));
    if (node)
        node->references++;
    return 0;
}

static int add_pair(void *context, struct view name, const struct entry *live,
                    const struct entry *target)
{
    struct merge_frame *frame = context;
    AUTO_FREE char *text = strndup((const char *)name.data, name.size);
    if (!text)
        return -ENOMEM;
    TRY(ARRAY_EXTEND(&frame->pairs, 1));
    struct pair *pair = &frame->pairs.items[frame->pairs.count - 1];
    *pair = (struct pair){.name = TAKE(text)};
    if (live)
        pair->live = *live;
    if (target)
        pair->target = *target;
    return 0;
}

static int find_pairs(struct merge *merge, const struct merge_stack *stack)
{
    struct merge_frame *frame = top_of(stack);
    if (stack->count > DEPTH_MAX + 1)
        return -ECORRUPT;
    return OUTSIDE_LOCK(merge->store,
                        directory_compare(&merge->store->blobs, if_present(&frame->live),
                                          &frame->target, add_pair, frame));
}

/* Stores the frame's decided pairs in the directory. */
static int apply_pairs(struct merge *merge, const struct merge_frame *frame,
                       struct entry *directory)
{
    AUTO_ARRAY ARRAY(struct change) changes = {0};
    for (size_t i = 0; i < frame->pairs.count; i++) {
        const struct pair *pair = &frame->pairs.items[i];
        struct change change = {view_of_string(pair->name), if_present(&pair->target)};
        if (pair->decided)
            TRY(ARRAY_ADD(&changes, &change));
    }
    if (!changes.count)
        return 0;
    return OUTSIDE_LOCK(merge->store, directory_apply(&merge->store->blobs, directory,
                                                      changes.items, changes.count));
}

/* The result has the target's attributes. */
static int finish_frame(struct merge *merge, const struct merge_frame *frame, struct entry *result)
{
    const struct entry *live = if_present(&frame->live);
    struct entry names = frame->live;
    TRY(apply_pairs(merge, frame, &names));
    *result = frame->target;
    result->content = names.content;
    result->descendants = names.descendants;
    result->areas = names.areas;
    if (live && !frame->names_changed && entry_same_attributes(live, result)) {
        result->ctime = live->ctime;
        result->atime = live->atime;
    } else {
        result->ctime = merge->now;
    }
    if (live && !merge->whole)
        result->id = live->id;
    return 0;
}

/* The frame's next name gets a new node, with this entry or none. */
static int replace(struct merge *merge, struct merge_frame *frame, struct entry entry)
{
    struct pair *pair = &frame->pairs.items[frame->next_pair++];
    entry.ctime = merge->now;
    if (entry.mode && !merge->whole) {
        entry.id = pair->live.id;
        if (!pair->live.mode)
            TRY(live_new_id(merge->store, &entry.id));
    }
    if (!entry.mode && S_ISDIR(pair->live.mode))
        merge->changed += pair->live.areas;
    else if (!S_ISDIR(entry.mode))
        merge->changed++;
    pair->target = entry;
    pair->decided = true;
    frame->names_changed = true;
    return add_effect(merge, frame->node, pair->name, NULL);
}

/* The frame's next name is a directory that keeps its node, and takes this entry. */
static int keep(struct merge *merge, struct merge_frame *frame, const struct entry *entry)
{
    struct pair *pair = &frame->pairs.items[frame->next_pair++];
    if (entry_identical(&pair->live, entry))
        return 0;
    pair->target = *entry;
    pair->decided = true;
    return add_effect(merge, frame->node, pair->name, entry);
}

static int descend(struct merge *merge, struct merge_stack *stack, bool stays)
{
    const struct merge_frame *frame = top_of(stack);
    const struct pair *pair = &frame->pairs.items[frame->next_pair];
    struct node *node = stays && frame->node ? node_cached(frame->node, pair->name) : NULL;
    TRY(push(merge, stack, node, stays ? pair->live : (struct entry){0}, pair->target));
    return find_pairs(merge, stack);
}

/* Decides the top frame's next name, or goes down into it. */
static int take_pair(struct merge *merge, struct merge_stack *stack)
{
    struct merge_frame *frame = top_of(stack);
    const struct pair *pair = &frame->pairs.items[frame->next_pair];
    if (pair->target.mode) {
        if (!merge->names_left)
            return -ELOOP;
        merge->names_left--;
    }
    if (S_ISDIR(pair->target.mode))
        return descend(merge, stack, S_ISDIR(pair->live.mode));
    if (pair->live.mode && pair->target.mode &&
        (pair->live.id == pair->target.id || !merge->whole)) {
        int same = OUTSIDE_LOCK(merge->store,
                                entry_equivalent(&merge->store->blobs, &pair->live, &pair->target));
        TRY(same);
        if (same) {
            frame->next_pair++;
            return 0;
        }
    }
    return replace(merge, frame, pair->target);
}

static int ascend(struct merge *merge, struct merge_stack *stack)
{
    struct entry result;
    bool stays = top_of(stack)->live.mode;
    TRY(finish_frame(merge, top_of(stack), &result));
    pop(stack);
    return stays ? keep(merge, top_of(stack), &result) : replace(merge, top_of(stack), result);
}

/* The top frame has met damage. If that may be the live directory's, it is made anew instead. A
 * directory of the target that cannot be read is restored as it is, and stays damaged; but not
 * under ids that may be in use. */
static int recover(struct merge *merge, struct merge_stack *stack, int error)
{
    bool was_staying = top_of(stack)->live.mode;
    struct entry target = top_of(stack)->target;
    drop_effects(merge, top_of(stack)->first_effect);
    pop(stack);
    if (was_staying)
        return descend(merge, stack, false);
    return merge->whole ? replace(merge, top_of(stack), target) : error;
}

/* Decides every pair of the top frame, going down as far as it takes. */
static int decide_pairs(struct merge *merge, struct merge_stack *stack)
{
    size_t base = stack->count;
    for (;;) {
        const struct merge_frame *frame = top_of(stack);
        bool is_done = frame->next_pair == frame->pairs.count;
        if (is_done && stack->count == base)
            return 0;
        int error = is_done ? ascend(merge, stack) : take_pair(merge, stack);
        while (is_damage(error) && stack->count > base)
            error = recover(merge, stack, error);
        TRY(error);
    }
}

static int merge_whole(struct merge *merge, const struct entry *target, bool anew)
{
    AUTO(stack_free) struct merge_stack stack = {0};
    merge->replaces_all = anew;
    drop_effects(merge, 0);
    TRY(push(merge, &stack, anew ? NULL : merge->root_node,
             anew ? (struct entry){0} : merge->save->root, *target));
    TRY(find_pairs(merge, &stack));
    TRY(decide_pairs(merge, &stack));
    return finish_frame(merge, top_of(&stack), &merge->root);
}

/* Gives a mode of 0 for a name that is not there. */
static int find(struct merge *merge, const struct entry *directory, struct view name,
                struct entry *entry)
{
    int error = -ENOENT;
    if (S_ISDIR(directory->mode))
        error = OUTSIDE_LOCK(merge->store,
                             directory_find(&merge->store->blobs, directory, name, entry));
    if (error)
        *entry = (struct entry){0};
    return error == -ENOENT ? 0 : error;
}

/* How many names the path accounts for in the directory: itself, what is in it, and the other files
 * of its database. 0 if there are none. */
static uint64_t count_at(struct merge *merge, const struct entry *directory, const char *path)
{
    struct blobs *blobs = &merge->store->blobs;
    struct entry entry;
    char companion[PATH_MAX];
    uint64_t count = 0;
    if (OUTSIDE_LOCK(merge->store, directory_resolve(blobs, directory, path, &entry)) == 0) {
        if (S_ISDIR(entry.mode))
            return 1 + entry.descendants;
        count++;
    }
    for (size_t next = 0; path_next_companion(path, &next, companion);)
        if (OUTSIDE_LOCK(merge->store, directory_resolve(blobs, directory, companion, &entry)) == 0)
            count += !S_ISDIR(entry.mode);
    return count;
}

/* Whether the directory holds the path, with all that goes with it, and nothing else. */
static bool holds_only(struct merge *merge, const struct entry *directory, const char *path)
{
    uint64_t count = count_at(merge, directory, path);
    uint64_t levels = 0;
    for (struct view name; path_next(&path, &name);)
        levels++;
    return count && directory->descendants == count + levels - 1;
}

static int order_pairs(const void *a, const void *b)
{
    return strcmp(((const struct pair *)a)->name, ((const struct pair *)b)->name);
}

/* Adds a pair for each other file of the named file's database that either side has. */
static int add_companions(struct merge *merge, struct merge_frame *frame, struct view name)
{
    char file[NAME_SIZE], companion[PATH_MAX];
    snprintf(file, sizeof file, "%.*s", (int)name.size, (const char *)name.data);
    for (size_t next = 0; path_next_companion(file, &next, companion);) {
        struct entry live, target;
        TRY(find(merge, &frame->live, view_of_string(companion), &live));
        TRY(find(merge, &frame->target, view_of_string(companion), &target));
        if ((live.mode || target.mode) && !S_ISDIR(live.mode) && !S_ISDIR(target.mode))
            TRY(add_pair(frame, view_of_string(companion), &live, &target));
    }
    ARRAY_SORT(&frame->pairs, order_pairs);
    return 0;
}

/* Pushes the directory that the top frame's one pair names, making it if need be. */
static int enter_on_the_way(struct merge *merge, struct merge_stack *stack)
{
    const struct merge_frame *frame = top_of(stack);
    const struct pair *pair = &frame->pairs.items[0];
    const struct entry *target = &pair->target;
    if (target->mode && !S_ISDIR(target->mode))
        return -ENOENT;
    if (pair->live.mode) {
        struct node *node = frame->node ? node_cached(frame->node, pair->name) : NULL;
        return S_ISDIR(pair->live.mode) ? push(merge, stack, node, pair->live, *target) : -ENOTDIR;
    }
    struct entry made = {.mode = target->mode,
                         .uid = target->uid,
                         .gid = target->gid,
                         .atime = target->atime,
                         .xattrs = target->xattrs};
    TRY(live_new_id(merge->store, &made.id));
    return push(merge, stack, NULL, made, *target);
}

/* Stacks the directories down to the path, each with the one pair that leads on, and the last with
 * those to load. Returns 0 if there is nothing to do. */
static int go_down_path(struct merge *merge, struct merge_stack *stack, const char *path)
{
    for (struct view name, further; path_next(&path, &name);) {
        struct merge_frame *frame = top_of(stack);
        struct entry live, target;
        TRY(find(merge, &frame->live, name, &live));
        TRY(find(merge, &frame->target, name, &target));
        if (!target.mode && !merge->may_remove)
            return -ENOENT;
        if (target.mode || live.mode)
            TRY(add_pair(frame, name, &live, &target));
        bool goes_on = path_next(&(const char *){path}, &further);
        if (!goes_on && !S_ISDIR(live.mode) && !S_ISDIR(target.mode))
            TRY(add_companions(merge, frame, name));
        if (!goes_on || !frame->pairs.count || (!target.mode && holds_only(merge, &live, path)))
            return frame->pairs.count > 0;
        TRY(enter_on_the_way(merge, stack));
    }
    return -ENOENT;
}

/* A directory on the way keeps its own attributes. */
static int finish_on_the_way(struct merge *merge, const struct merge_frame *frame,
                             struct entry *result)
{
    *result = frame->live;
    TRY(apply_pairs(merge, frame, result));
    for (size_t i = 0; i < frame->pairs.count; i++) {
        const struct pair *pair = &frame->pairs.items[i];
        result->names += (pair->target.mode != 0) - (pair->live.mode != 0);
        result->subdirectories += S_ISDIR(pair->target.mode) - S_ISDIR(pair->live.mode);
    }
    if (frame->names_changed)
        result->mtime = result->ctime = merge->now;
    return 0;
}

static int merge_path(struct merge *merge, const struct entry *target, const char *path)
{
    AUTO(stack_free) struct merge_stack stack = {0};
    TRY(push(merge, &stack, merge->root_node, merge->root, *target));
    int found = go_down_path(merge, &stack, path);
    if (found <= 0)
        return found;
    TRY(decide_pairs(merge, &stack));
    for (;;) {
        struct entry result;
        TRY(finish_on_the_way(merge, top_of(&stack), &result));
        pop(&stack);
        if (!stack.count) {
            merge->root = result;
            return 0;
        }
        struct merge_frame *above = top_of(&stack);
        struct pair *pair = &above->pairs.items[0];
        pair->target = result;
        pair->decided = true;
        above->names_changed = !pair->live.mode;
        TRY(add_effect(merge, above->node, pair->name, pair->live.mode ? &result : NULL));
    }
}

int merge_build(struct merge *merge, const struct entry *target, char *const *paths, size_t count,
                bool flushed)
{
    debug_assert(claims_are_mine(merge->store, merge->save->tree));
    merge->root = merge->save->root;
    merge->now = live_now(merge->store);
    merge->whole = !count;
    merge->names_left = 4 * target->descendants;
    /* A lookup of the save itself needs no claim, so its node could come at any time. */
    TRY(node_of_save(merge->store, merge->save, &merge->root_node));
    int error = merge->whole ? merge_whole(merge, target, !flushed) : 0;
    for (size_t i = 0; i < count && !error; i++)
        error = merge_path(merge, target, paths[i]);
    if (is_damage(error) && merge->whole && flushed)
        error = merge_whole(merge, target, true);
    return error == -ELOOP ? -ECORRUPT : error;
}

static void roll_back(struct node *node)
{
    node->rolled_back = true;
    node_kill(node);
}

void merge_publish(struct merge *merge)
{
    if (merge->replaces_all) {
        roll_back(merge->root_node);
        live_tell_name(merge->store->top, merge->save->name);
        return;
    }
    merge->root_node->entry = merge->root;
    live_tell_node(merge->root_node);
    /* Effects below a directory come before its own. */
    for (size_t i = 0; i < merge->effects.count; i++) {
        const struct effect *effect = merge->effects.items + i;
        struct node *node = node_cached(effect->directory, effect->name);
        if (effect->replaced) {
            live_tell_name(effect->directory, effect->name);
            if (node)
                roll_back(node);
        } else if (node) {
            node->entry = effect->entry;
            live_tell_node(node);
        }
    }
}
