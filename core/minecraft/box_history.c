/* In which states the chunks of a box changed. Each is compared with the one before, which reads
 * only the region files that differ, and in those only the sectors that are not shared. */
#include "core/minecraft/folders.h"
#include "core/saves/states.h"

struct history {
    struct store *store;
    const struct box_request *request;
    struct checkpoint_infos states; /* oldest first, and then next, with no name */
    struct world world;
    struct held_state last; /* the last state that could be read */
    struct entry last_folders[BOX_FOLDERS];
    struct id_set changed, damaged;
    struct box_location *location;
    bool has_dimension;
    const char *checkpoint, *folder; /* that are in hand */
};

static void history_free(struct history *history)
{
    ARRAY_FREE(&history->states);
    state_release(&history->last);
    id_set_free(&history->changed);
    id_set_free(&history->damaged);
}

/* Returns 0 for a checkpoint that has been dropped since it was listed. */
static int hold(struct history *history, size_t position, struct held_state *held)
{
    const char *name = history->states.items[position].name.text;
    struct state state = {history->request->state.save, name[0] ? name : NULL, NULL};
    history->checkpoint = state.checkpoint;
    int error = state_hold(held, history->store, &state, NULL);
    if (error == -ENOENT && name[0])
        return 0;
    return error ? error : 1;
}

static int compare_chunk(struct history *history, const struct region_pair *pair, unsigned index,
                         struct position position)
{
    AUTO_WHOLE_CHUNK struct whole_chunk old = {0}, new = {0};
    TRY(whole_chunk_read(&pair->old, index, position, &old));
    TRY(whole_chunk_read(&pair->new, index, position, &new));
    int same = old.own.damage == new.own.damage ? chunk_streams_agree(old.stream, new.stream) : 0;
    if (same)
        return same;
    if (new.own.damage)
        TRY(positions_add(&history->damaged, position));
    return positions_add(&history->changed, position);
}

static int compare_region(void *context, struct region_pair *pair)
{
    struct history *history = context;
    if (!request_may_read(history->request, history->checkpoint, history->folder, pair->name.text))
        return 0;
    for (unsigned index = 0; index < REGION_CHUNKS; index++) {
        struct position position;
        if (chunk_is_in_box(pair, index, history->request->box, &position) &&
            (!pair->is_shared[index] || pair->has_external_files))
            TRY(compare_chunk(history, pair, index, position));
    }
    return 0;
}

/* On success the state becomes the last one. */
static int compare_state(struct history *history, const struct entry *root)
{
    struct entry folders[BOX_FOLDERS];
    struct folder_walk walk = {.blobs = history->world.blobs,
                               .box = history->request->box,
                               .visit = compare_region,
                               .context = history};
    int found = world_open(&history->world, root, folders, history->location);
    TRY(found);
    history->has_dimension |= found;
    for (size_t i = 0; i < BOX_FOLDERS; i++) {
        history->folder = history->location->folders[i];
        TRY(folders_walk(&walk, &history->last_folders[i], &folders[i]));
    }
    memcpy(history->last_folders, folders, sizeof folders);
    state_release(&history->last);
    STORE_LOCKED(history->store);
    root_hold(&history->last, history->store, root);
    return 0;
}

static int follow(struct history *history, struct box_changes *changes)
{
    for (size_t i = 0; i < history->states.count; i++) {
        TRY(progress_report(history->request->progress, "comparing", i, history->states.count));
        AUTO_HELD struct held_state held = {0};
        int result = hold(history, i, &held);
        if (result > 0)
            result = compare_state(history, &held.hold.root);
        TRY(unless_damage(result));
        struct box_change change = {.checkpoint = history->states.items[i],
                                    .chunks = result ? 0 : history->changed.count,
                                    .damaged = result ? 0 : history->damaged.count,
                                    .is_unreadable = result < 0};
        if (change.chunks || change.is_unreadable)
            TRY(ARRAY_ADD(changes, &change));
        id_set_free(&history->changed);
        id_set_free(&history->damaged);
    }
    return 0;
}

/* In next, or else in ever older states. A search of each would be slow to say that a save of
 * another game has no world. */
static int find_world(struct history *history, struct fault *fault)
{
    size_t count = history->states.count;
    for (size_t age = 0; age < count; age += 1 + age / 4) {
        AUTO_HELD struct held_state held = {0};
        int found = hold(history, count - 1 - age, &held);
        if (found > 0)
            found = world_find(store_blobs(history->store), &held.hold.root, history->request,
                               &history->world, fault);
        if (unless_damage(found))
            return found;
    }
    return refuse_missing_world(history->request, fault);
}

int box_history(struct store *store, const struct box_request *request, struct box_changes *changes,
                struct box_location *location, struct fault *fault)
{
    const char *save = request->state.save;
    AUTO(history_free)
    struct history history = {.store = store, .request = request, .location = location};
    TRY(states_list(store, save, &history.states, fault));
    TRY(find_world(&history, fault));
    TRY(explain(store, follow(&history, changes), "trace", save, fault));
    return history.has_dimension ? 0 : refuse_missing_dimension(&history.world, fault);
}
