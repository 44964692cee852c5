#include "core/library/slot_names.h"

#include <stdio.h>
#include <string.h>

/* Each value is the checkpoint's name, a NUL, and then the slot's or the ring's. */
#define RING_PROPERTY "ring"
#define STAND_IN_MAX 200

int slot_check_name(const char *slot)
{
    REQUIRE(slot);
    if (strlen(slot) > SLOT_NAME_MAX)
        return refuse(-E2BIG, "a slot's name has at most %d bytes", SLOT_NAME_MAX);
    return 0;
}

/* The name that the value vouches for, if the checkpoint has that, or has it with the "~" and
 * number that a pull adds to a name that is taken. Else NULL. */
static const char *vouched_name(const struct checkpoint *checkpoint, struct view value)
{
    const char *name = (const char *)value.data;
    if (!value.size || !memchr(name, 0, value.size) || !has_prefix(checkpoint->name, name))
        return NULL;
    const char *added = checkpoint->name + strlen(name);
    return !*added || (*added == '~' && !added[strspn(added, "~0123456789")]) ? name : NULL;
}

/* False if the checkpoint lacks it, or had another name when it was set. */
static bool find_text(const struct checkpoint *checkpoint, const char *key, struct view *text)
{
    struct view value = timed_find(&checkpoint->properties, key).value;
    if (!vouched_name(checkpoint, value))
        return false;
    size_t skip = strlen((const char *)value.data) + 1;
    *text = (struct view){value.data + skip, value.size - skip};
    return text->size < SLOT_NAME_SIZE && !memchr(text->data, 0, text->size);
}

static struct view name_view(const struct checkpoint *checkpoint)
{
    struct view text;
    return find_text(checkpoint, SLOT_PROPERTY, &text) ? text : view_of_string(checkpoint->name);
}

void slot_name_of(const struct checkpoint *checkpoint, char slot[SLOT_NAME_SIZE])
{
    struct view text = name_view(checkpoint);
    memcpy(slot, text.data, text.size);
    slot[text.size] = '\0';
}

bool slot_has_name(const struct checkpoint *checkpoint, const char *slot)
{
    return checkpoint_is_slot(checkpoint) &&
           view_compare(name_view(checkpoint), view_of_string(slot)) == 0;
}

bool slot_is_in_ring(const struct checkpoint *checkpoint, const char *ring)
{
    struct view text;
    return checkpoint_is_slot(checkpoint) && find_text(checkpoint, RING_PROPERTY, &text) &&
           (!ring || view_compare(text, view_of_string(ring)) == 0);
}

struct checkpoint *slot_named(const struct save *save, const char *slot)
{
    for (size_t i = checkpoint_count(save); i--;)
        if (slot_has_name(checkpoint_of(save, i), slot))
            return checkpoint_of(save, i);
    return NULL;
}

int slot_find(const tractfs_game *game, const struct save *save, const char *slot,
              struct checkpoint **checkpoint)
{
    REQUIRE(slot);
    *checkpoint = save ? slot_named(save, slot) : NULL;
    if (!*checkpoint)
        return refuse(-ENOENT, "the game '%s' has no slot '%.400s'", game->name, slot);
    return 0;
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* The text itself if it can be, and else as like it as can be. */
static void choose_name(const struct save *save, const char *slot, char name[NAME_SIZE])
{
    char like[NAME_SIZE];
    size_t length = strlen(slot);
    if (length > NAME_MAX)
        for (length = STAND_IN_MAX; length && continues_character(slot[length]);)
            length--;
    snprintf(like, sizeof like, "%.*s", (int)length, slot);
    for (char *at = like; *at; at++)
        if (*at == '/' || (unsigned char)*at < ' ')
            *at = '_';
    if (!checkpoint_name_is_legal(like))
        snprintf(like, sizeof like, "_%.*s", (int)length, slot);
    checkpoint_free_name(save, NULL, like, name);
}

/* A NULL text unsets it. */
static int put_text(struct bytes *properties, const char *key, const char *name, const char *text,
                    int64_t now)
{
    struct timed old = timed_find(properties, key);
    AUTO_BYTES struct bytes value = {0};
    if (!text && !old.value.size)
        return 0;
    if (text) {
        bytes_put(&value, name, strlen(name) + 1);
        bytes_put(&value, text, strlen(text));
    }
    TRY(bytes_status(&value));
    return timed_set(properties, key, (struct timed){timed_next(old, now), bytes_view(&value)});
}

/* Sets the properties for when the checkpoint has that name. */
static int label(struct store *store, struct save *save, const struct checkpoint *checkpoint,
                 const char *name, const char *slot, const char *ring)
{
    AUTO_BYTES struct bytes properties = {0};
    int64_t now = store_wall_time(store);
    TRY(properties_copy(&properties, bytes_view(&checkpoint->properties)));
    TRY(put_text(&properties, SLOT_PROPERTY, name, slot, now));
    TRY(put_text(&properties, RING_PROPERTY, name, ring, now));
    if (view_compare(bytes_view(&properties), bytes_view(&checkpoint->properties)) == 0)
        return 0;
    return catalog_set_checkpoint_properties(live_catalog(store), save, checkpoint, &properties);
}

int slot_set_name(struct store *store, struct save *save, const struct checkpoint *checkpoint,
                  const char *slot, const char *ring)
{
    char name[NAME_SIZE];
    if (slot_has_name(checkpoint, slot))
        snprintf(name, sizeof name, "%s", checkpoint->name);
    else
        choose_name(save, slot, name);
    TRY(label(store, save, checkpoint, name, slot, ring));
    return catalog_relabel(live_catalog(store), save, checkpoint->tree, CHECKPOINT_NAMED, name);
}

int slot_add(struct store *store, struct save *save, const char *slot, const char *ring,
             const struct entry *root, const struct parentage *parentage)
{
    char name[NAME_SIZE];
    choose_name(save, slot, name);
    TRY(checkpoint_add(store, save, name, CHECKPOINT_NAMED, root, parentage));
    int error = label(store, save, checkpoint_newest(save), name, slot, ring);
    if (error)
        checkpoint_delete(store, save, checkpoint_newest(save));
    return error;
}

int slot_take_name_back(struct store *store, struct save *save, const struct checkpoint *checkpoint)
{
    const char *vouched =
        vouched_name(checkpoint, timed_find(&checkpoint->properties, SLOT_PROPERTY).value);
    if (!vouched || !checkpoint_name_is_legal(vouched) || checkpoint_named(save, vouched))
        return 0;
    return catalog_relabel(live_catalog(store), save, checkpoint->tree, CHECKPOINT_NAMED, vouched);
}

int slot_step_aside(struct store *store, struct save *save, const struct save *other,
                    const struct checkpoint *checkpoint, const char *remark)
{
    char slot[SLOT_NAME_SIZE], ring[SLOT_NAME_SIZE] = "", name[SLOT_NAME_SIZE];
    struct view text;
    bool is_in_ring = find_text(checkpoint, RING_PROPERTY, &text);
    if (is_in_ring)
        memcpy(ring, text.data, text.size);
    slot_name_of(checkpoint, slot);
    int room = SLOT_NAME_MAX - NAME_MAX - 16;
    snprintf(name, sizeof name, "%.*s (%s)", room, slot, remark);
    for (unsigned number = 2; slot_named(save, name) || (other && slot_named(other, name));
         number++)
        snprintf(name, sizeof name, "%.*s (%s %u)", room, slot, remark, number);
    return slot_set_name(store, save, checkpoint, name, is_in_ring ? ring : NULL);
}
