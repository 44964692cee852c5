#include "fs/games/registry.h"

#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "fs/text/json_text.h"

#define ORIGIN_KEY "origin"
#define IDENTITY_KEY "identity"
#define LINK_KEY "link"

/* Gives NULL if the save has no such property. */
static int read_text(struct store *store, const char *save, const char *key, char **text)
{
    AUTO_BYTES struct bytes value = {0};
    *text = NULL;
    int error = property_get(store, save, key, &value);
    if (error || !value.size)
        return error == -ENOENT ? 0 : error;
    bytes_put_fixed(&value, 0, 1);
    TRY(bytes_status(&value));
    *text = TAKE(value.data);
    return 0;
}

static int read_origin(struct store *store, const char *save, const char *key, struct game *game)
{
    AUTO_FREE char *text = NULL;
    TRY(read_text(store, save, key, &text));
    AUTO_JSON json_t *origin = text ? json_loads(text, 0, NULL) : NULL;
    return game_from_json(origin, game);
}

int registry_read(struct store *store, const char *save, struct game *game)
{
    TRY(read_origin(store, save, ORIGIN_KEY, game));
    free(game->identity);
    return read_text(store, save, IDENTITY_KEY, &game->identity);
}

int registry_read_paired(struct store *store, const char *save, struct game *game)
{
    return read_origin(store, save, PAIRED_ORIGIN_PROPERTY, game);
}

/* A removed save's properties cannot be read, and that is just when its link dangles. So the store
 * has each link too, under a key that comes from the save's name. */
static struct name store_key_of_link(const char *save)
{
    struct name key;
    snprintf(key.text, sizeof key.text, LINK_KEY "-%016llx",
             (unsigned long long)hash_short(view_of_string(save), 0));
    return key;
}

int registry_read_link(struct store *store, const char *save, bool is_removed, char link[PATH_MAX])
{
    AUTO_FREE char *text = NULL;
    if (is_removed)
        TRY(read_text(store, NULL, store_key_of_link(save).text, &text));
    else
        TRY(read_text(store, save, LINK_KEY, &text));
    snprintf(link, PATH_MAX, "%s", text ? text : "");
    return 0;
}

int registry_record_link(struct store *store, const char *save, const char *link,
                         struct fault *fault)
{
    TRY(property_set(store, save, LINK_KEY, view_of_string(link), fault));
    return property_set(store, NULL, store_key_of_link(save).text, view_of_string(link), fault);
}

static int is_identity_taken(struct store *store, const char *identity, bool *taken,
                             struct fault *fault)
{
    AUTO_ARRAY struct save_infos saves = {0};
    TRY(saves_list(store, &saves, fault));
    *taken = false;
    for (size_t i = 0; i < saves.count && !*taken; i++) {
        AUTO_FREE char *other = NULL;
        if (!saves.items[i].removed)
            TRY(read_text(store, saves.items[i].name.text, IDENTITY_KEY, &other));
        *taken = other && strcmp(other, identity) == 0;
    }
    return 0;
}

/* A second save of one game, as from a second install, must match nothing on another machine. */
static int record_identity(struct store *store, const char *save, const char *identity,
                           struct fault *fault)
{
    bool taken;
    TRY(is_identity_taken(store, identity, &taken, fault));
    if (!taken)
        return property_set(store, save, IDENTITY_KEY, view_of_string(identity), fault);
    unsigned long long chance = 0;
    char distinct[128];
    if (getrandom(&chance, sizeof chance, 0) < 0)
        return -errno;
    snprintf(distinct, sizeof distinct, "%.64s%c%016llx", identity, SECOND_COPY_MARK, chance);
    return property_set(store, save, IDENTITY_KEY, view_of_string(distinct), fault);
}

int registry_record(struct store *store, const char *save, const struct game *game,
                    struct fault *fault)
{
    AUTO_FREE char *identity = NULL;
    TRY(read_text(store, save, IDENTITY_KEY, &identity));
    if (identity || !game->identity)
        return 0;
    AUTO_JSON json_t *origin = game_to_json(game);
    json_object_del(origin, "identity");
    json_object_del(origin, "name");
    AUTO_FREE char *text = json_dumps(origin, JSON_COMPACT);
    if (!text)
        return -ENOMEM;
    TRY(property_set(store, save, ORIGIN_KEY, view_of_string(text), fault));
    return record_identity(store, save, game->identity, fault);
}
