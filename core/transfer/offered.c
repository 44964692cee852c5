/* One save of a remote: its heads and its checkpoints, and choosing among them. */
#include <stdio.h>
#include <string.h>

#include "core/history/times.h"
#include "core/transfer/fetch.h"

#define FROM ".from-"

struct head {
    const struct remote_game *game;
    const struct manifest *manifest;
};

struct heads {
    struct head *items;
    size_t count;
};

/* Each is tried only if those before it find nothing. */
enum spelling {
    PRESENT_NAME,
    ANY_NAME, /* that some machine has pushed it under */
    ANY_CASE,
    SPELLINGS
};

static bool is_called(const struct remote_game *game, const char *name, enum spelling spelling)
{
    const char *present = game_newest_head(game)->save.text;
    if (spelling == ANY_NAME)
        return game_has_name(game, name);
    return (spelling == ANY_CASE ? strcasecmp(present, name) : strcmp(present, name)) == 0;
}

/* The remote's manifests lie in one array, oldest first. */
static int order_newest_first(const void *a, const void *b)
{
    return order_of((uintptr_t)((const struct head *)b)->manifest,
                    (uintptr_t)((const struct head *)a)->manifest);
}

static int find_heads(const struct remote *remote, const char *name, struct heads *heads)
{
    for (enum spelling spelling = 0; spelling < SPELLINGS && !heads->count; spelling++) {
        for (size_t i = 0; i < remote->games.count; i++) {
            const struct remote_game *game = remote->games.items + i;
            size_t count = is_called(game, name, spelling) ? game->manifests.count : 0;
            for (size_t at = 0; at < count; at++)
                if (game->manifests.items[at]->is_head)
                    TRY(ARRAY_ADD(heads, (&(struct head){game, game->manifests.items[at]})));
        }
    }
    ARRAY_SORT(heads, order_newest_first);
    return 0;
}

/* Gives the state that it has added, or NULL if there is no memory. */
static struct offered_state *add_state(struct offered_states *states, const struct entry *root,
                                       int64_t time)
{
    AUTO_FREE struct entry *copy = malloc(sizeof *copy);
    struct offered_state state = {
        .root = copy, .info = {.time = time, .areas = root->areas, .size = root->content.size}};
    if (!copy || ARRAY_ADD(states, &state) < 0)
        return NULL;
    *copy = *root;
    TAKE(copy);
    return states->items + states->count - 1;
}

static void states_free(struct offered_states *states)
{
    for (size_t i = 0; i < states->count; i++) {
        free(states->items[i].root);
        free(states->items[i].note);
    }
    ARRAY_FREE(states);
}

static int add_checkpoint(struct offered_history *history, const struct head *head,
                          struct checkpoint checkpoint, bool is_other_side)
{
    AUTO_BYTES struct bytes properties = {0};
    TRY(game_properties_of(head->game, checkpoint.sequence, &properties));
    checkpoint_take_properties(&checkpoint, &properties);
    struct offered_state *state =
        add_state(&history->checkpoints, &checkpoint.root, checkpoint.time);
    if (!state)
        return -ENOMEM;
    name_copy(&state->info.name, checkpoint.name);
    state->info.kind = checkpoint.kind;
    state->info.sequence = checkpoint.sequence;
    state->info.is_prev = !is_other_side && strcmp(checkpoint.name, head->manifest->prev.text) == 0;
    state->is_other_side = is_other_side;
    struct view machine = machine_in(&properties).name, note = note_in(&properties);
    if (machine.size)
        memcpy(state->machine.text, machine.data, least(machine.size, NAME_MAX));
    if (!note.size)
        return 0;
    state->note = calloc(note.size + 1, 1);
    if (!state->note)
        return -ENOMEM;
    memcpy(state->note, note.data, note.size);
    return 0;
}

static int order_by_sequence(const void *a, const void *b)
{
    const struct offered_state *left = a, *right = b;
    return order_of(left->info.sequence, right->info.sequence);
}

static int add_checkpoints(struct offered_history *history, const struct heads *heads)
{
    AUTO_IDS struct id_set added = {0};
    for (size_t turn = 0; turn < heads->count; turn++) {
        const struct head *head = heads->items + (history->chosen + turn) % heads->count;
        AUTO(offers_free) struct offers offers = {0};
        TRY(game_offers(head->game, head->manifest->state, &offers));
        for (size_t i = 0; i < offers.count; i++) {
            int is_new = id_set_add(&added, offers.items[i].checkpoint->sequence);
            TRY(is_new);
            if (is_new)
                TRY(add_checkpoint(history, head, *offers.items[i].checkpoint, turn > 0));
        }
    }
    ARRAY_SORT(&history->checkpoints, order_by_sequence);
    return 0;
}

static int add_heads(struct offered_history *history, const struct heads *heads)
{
    history->save = heads->items[0].manifest->save;
    for (size_t i = 0; i < heads->count; i++) {
        const struct manifest *manifest = heads->items[i].manifest;
        struct offered_state *state = add_state(&history->heads, &manifest->root, manifest->time);
        if (!state)
            return -ENOMEM;
        state->machine = manifest->machine;
    }
    return 0;
}

struct name offered_head_name(const struct offered_history *history, size_t head)
{
    const char *machine = history->heads.items[head].machine.text;
    unsigned number = 1;
    for (size_t i = 0; i < head; i++)
        number += strcmp(history->heads.items[i].machine.text, machine) == 0;
    struct name name;
    int length =
        snprintf(name.text, sizeof name.text, "%.170s" FROM "%.64s", history->save.text, machine);
    if (number > 1)
        snprintf(name.text + length, sizeof name.text - length, "-%u", number);
    return name;
}

static int gather(const struct remote *remote, const char *name, struct offered_history *history)
{
    AUTO_ARRAY struct heads heads = {0};
    TRY(find_heads(remote, name, &heads));
    const char *from = heads.count ? NULL : strstr(name, FROM);
    if (from) {
        struct name save;
        snprintf(save.text, sizeof save.text, "%.*s", (int)(from - name), name);
        TRY(find_heads(remote, save.text, &heads));
    }
    if (!heads.count)
        return -ENOENT;
    TRY(add_heads(history, &heads));
    while (from && strcasecmp(offered_head_name(history, history->chosen).text, name) != 0)
        if (++history->chosen == heads.count)
            return -ENOENT;
    return add_checkpoints(history, &heads);
}

int transfer_history(struct transfer *transfer, const char *name, struct offered_history *history,
                     struct fault *fault)
{
    AUTO(remote_close) struct remote remote = {0};
    TRY(remote_open(&remote, transfer, fault));
    TRY(require_saves(&remote, fault));
    int error = gather(&remote, name, history);
    if (error == -ENOENT)
        return fail(fault, error,
                    "the remote has no save named '%s'; 'tractfs list REMOTE' shows them", name);
    return error ? fail(fault, error, "cannot list '%s': %s", name, fault_reason(error)) : 0;
}

void offered_history_free(struct offered_history *history)
{
    states_free(&history->checkpoints);
    states_free(&history->heads);
}

const struct offered_state *offered_by_name(const struct offered_history *history, const char *name)
{
    const struct offered_state *found = NULL;
    for (size_t i = 0; i < history->checkpoints.count; i++) {
        const struct offered_state *state = history->checkpoints.items + i;
        if (strcmp(state->info.name.text, name) == 0 && (!found || !state->is_other_side))
            found = state;
    }
    return found;
}

const struct offered_state *offered_by_id(const struct offered_history *history, int64_t sequence)
{
    for (size_t i = 0; i < history->checkpoints.count; i++)
        if (history->checkpoints.items[i].info.sequence == sequence)
            return history->checkpoints.items + i;
    return NULL;
}

int offered_at(const struct offered_history *history, int64_t time, int64_t now,
               const struct offered_state **found)
{
    size_t most = history->checkpoints.count + 1, count = 0;
    AUTO_FREE const struct offered_state **own = calloc(most, sizeof(void *));
    AUTO_FREE int64_t *given = calloc(most, sizeof *given);
    AUTO_FREE int64_t *believed = calloc(most, sizeof *believed);
    if (!own || !given || !believed)
        return -ENOMEM;
    for (size_t i = 0; i < history->checkpoints.count; i++) {
        if (history->checkpoints.items[i].is_other_side)
            continue;
        own[count] = history->checkpoints.items + i;
        given[count++] = history->checkpoints.items[i].info.time;
    }
    TRY(times_believe(given, count, now, believed));
    *found = own[times_find(given, believed, count, time)];
    return 0;
}
