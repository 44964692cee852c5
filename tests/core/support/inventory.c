#include "tests/core/support/inventory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/catalog/settings.h"
#include "core/live/live.h"

struct inventory {
    struct store *store;
    size_t left;
    struct bytes *lines;
    int unreadable;
};

__attribute__((format(printf, 2, 3))) static void add(struct inventory *inventory,
                                                      const char *format, ...)
{
    char text[PATH_MAX + 256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (int i = 0; i < length && text[i]; i++)
        bytes_put(inventory->lines, text[i] >= ' ' && text[i] <= '~' ? text + i : "?", 1);
    bytes_put(inventory->lines, "\n", 1);
}

/* The bytes of an area, a link's target or a directory's names, then the version and the xattrs. */
static int gather(struct store *store, const char *path, const struct found *found,
                  struct bytes *data, struct bytes *labels)
{
    AUTO_FREE char *target = NULL;
    AUTO_BYTES struct bytes names = {0};
    mode_t mode = found->status.st_mode;
    if (S_ISREG(mode)) {
        TRY(path_read(store, path, data));
        TRY(node_get_xattr(store, found->node, VERSION_XATTR, labels));
    } else if (S_ISLNK(mode)) {
        TRY(node_readlink(store, found->node, &target));
        bytes_put(data, target, strlen(target));
    } else if (S_ISDIR(mode)) {
        TRY(path_list(store, path, data));
    }
    TRY(node_list_xattrs(store, found->node, &names));
    for (size_t at = 0; at < names.size; at += strlen((char *)names.data + at) + 1) {
        bytes_put(labels, names.data + at, strlen((char *)names.data + at));
        TRY(node_get_xattr(store, found->node, (char *)names.data + at, labels));
    }
    bytes_put_fixed(labels, 0, 1);
    return bytes_status(labels);
}

static void visit(struct inventory *inventory, const char *path)
{
    AUTO_BYTES struct bytes data = {0}, labels = {0};
    struct found found;
    int error = node_resolve(inventory->store, path, &found);
    if (!error) {
        error = gather(inventory->store, path, &found, &data, &labels);
        node_forget(inventory->store, found.node, 1);
    }
    if (error) {
        add(inventory, "/%s ! %s", path, strerror(is_damage(error) ? EIO : -error));
        inventory->unreadable++;
        return;
    }
    const struct stat *status = &found.status;
    add(inventory,
        "/%s %o %u %" PRIx64 " %" PRId64 " %" PRId64 " %" PRIu64 " %" PRId64 " %" PRId64
        ".%ld %" PRId64 " %08x %s",
        path, status->st_mode, status->st_uid, (uint64_t)status->st_ino, (int64_t)status->st_size,
        (int64_t)status->st_blocks, (uint64_t)status->st_rdev, (int64_t)status->st_atime,
        (int64_t)status->st_mtime, status->st_mtim.tv_nsec, (int64_t)status->st_ctime,
        (unsigned)hash_blob(bytes_view(&data), 0).key, (char *)labels.data);
    if (S_ISDIR(status->st_mode) && path[0] && !strchr(path, '/'))
        bytes_put(&data, CHECKPOINTS_NAME, sizeof CHECKPOINTS_NAME);
    for (size_t at = 0; S_ISDIR(status->st_mode) && at < data.size && inventory->left;
         at += strlen((char *)data.data + at) + 1) {
        char child[PATH_MAX];
        inventory->left--;
        if (snprintf(child, sizeof child, "%s%s%s", path, path[0] ? "/" : "",
                     (char *)data.data + at) < PATH_MAX)
            visit(inventory, child);
    }
}

int inventory_take(struct store *store, size_t most, struct bytes *lines)
{
    struct inventory inventory = {store, most, lines, 0};
    AUTO_ARRAY struct save_infos saves = {0};
    TRY(saves_list(store, &saves, NULL));
    for (size_t i = 0; i < saves.count && i < most; i++) {
        const struct save_info *save = saves.items + i;
        AUTO_ARRAY struct checkpoint_infos checkpoints = {0};
        add(&inventory,
            "%s %s, prev '%s', %" PRIu64 " areas, %" PRIu64 " bytes, %" PRIu64 " checkpoints",
            save->removed ? "tombstone" : "save", save->name.text, save->prev.text, save->areas,
            save->size, save->checkpoints);
        TRY(save->removed ? 0 : checkpoints_list(store, save->name.text, &checkpoints, NULL));
        for (size_t at = 0; at < checkpoints.count && at < most; at++) {
            const struct checkpoint_info *checkpoint = checkpoints.items + at;
            add(&inventory, "checkpoint %s, kind %d, at %" PRId64, checkpoint->name.text,
                checkpoint->kind, checkpoint->time);
        }
    }
    for (enum setting setting = 0; setting < SETTINGS_IN_FORMAT_1; setting++)
        add(&inventory, "setting %d is %" PRIu64, setting, setting_get(store, NULL, setting));
    visit(&inventory, "");
    return inventory.unreadable;
}

static void add_checkpoint(struct inventory *inventory, const struct checkpoint *checkpoint)
{
    add(inventory,
        "  checkpoint %s, tree %" PRIu32 ", kind %d, sequence %" PRId64 ", at %" PRId64
        ", spared at %" PRId64 ", dropped at %" PRId64 ", root %016" PRIx64,
        checkpoint->name, checkpoint->tree, checkpoint->kind, checkpoint->sequence,
        checkpoint->time, checkpoint->spared_at, checkpoint->dropped_at,
        checkpoint->root.content.ref.key);
}

/* A byte that is not printable, or is a backslash, is written as \xNN. */
static void add_property(struct inventory *inventory, struct view key, struct view value)
{
    AUTO_BYTES struct bytes text = {0};
    for (size_t i = 0; i < value.size; i++) {
        uint8_t byte = value.data[i];
        bool is_plain = byte >= ' ' && byte <= '~' && byte != '\\';
        char spelled[8];
        snprintf(spelled, sizeof spelled, is_plain ? "%c" : "\\x%02x", byte);
        bytes_put(&text, spelled, strlen(spelled));
    }
    add(inventory, "  property %.*s = %.*s", (int)key.size, (const char *)key.data, (int)text.size,
        (const char *)text.data);
}

static void add_save(struct inventory *inventory, const struct catalog *catalog,
                     const struct save *save)
{
    add(inventory, "tree %" PRIu32 " '%s', at %" PRId64 ", removed %d, removing %d", save->tree,
        save->name, save->time, save->removed, save->removing);
    for (enum setting setting = 0; setting <= SETTING_PUSH_INTERVAL; setting++)
        add(inventory, "  setting %d is %" PRIu64 ", set %d", setting,
            catalog_setting(catalog, save, setting), catalog_setting_is_set(save, setting));
    struct reader properties = reader_of(bytes_view(&save->properties));
    for (struct view key, value; properties_next(&properties, &key, &value);)
        add_property(inventory, key, value);
    for (size_t i = 0; i < checkpoint_count(save); i++)
        add_checkpoint(inventory, checkpoint_of(save, i));
    for (size_t i = 0; i < dropped_count(save); i++)
        add_checkpoint(inventory, dropped_of(save, i));
    add(inventory, "  last state %016" PRIx64 ", digest %" PRId64, save_last_state(save),
        save->synced_digest);
}

void inventory_take_catalog(struct store *store, struct bytes *lines)
{
    struct inventory inventory = {.store = store, .lines = lines};
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    for (size_t i = 0; i < catalog_save_count(catalog); i++)
        add_save(&inventory, catalog, catalog_save(catalog, i));
}

static void add_parentage(struct inventory *inventory, const char *name,
                          const struct parentage *parentage)
{
    add(inventory, "  %s comes from %" PRId64, name, parentage->parent);
    struct reader grafts = reader_of(bytes_view(&parentage->grafts));
    int64_t source;
    for (struct view path; parentage_next_graft(&grafts, &source, &path);)
        add(inventory, "  but %.*s from %" PRId64, (int)path.size, (const char *)path.data, source);
}

static void add_descents(struct inventory *inventory, const struct checkpoint_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        add_parentage(inventory, list->items[i].name, &list->items[i].parentage);
        struct reader properties = reader_of(bytes_view(&list->items[i].properties));
        for (struct view key, value; properties_next(&properties, &key, &value);)
            add_property(inventory, key, value);
    }
}

void inventory_take_descent(struct store *store, struct bytes *lines)
{
    struct inventory inventory = {.store = store, .lines = lines};
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        const struct save *save = catalog_save(catalog, i);
        add(&inventory, "descent of '%s', through %zu states", save->name, lineage_count(save));
        add_descents(&inventory, &save->checkpoints);
        add_descents(&inventory, &save->dropped);
        add_parentage(&inventory, "next", &save->parentage);
        for (size_t at = 0; at < undo_count(save); at++)
            add(&inventory, "  undo '%s' from %" PRId64, undo_of(save, at)->path,
                undo_of(save, at)->holder);
        for (size_t at = 0; at < save->deleted.count; at++)
            add(&inventory, "  deleted %" PRIu64, save->deleted.items[at]);
    }
}

static struct view line_at(const struct bytes *lines, size_t start)
{
    if (start >= lines->size)
        return view_of_string("");
    const uint8_t *line = lines->data + start, *end = memchr(line, '\n', lines->size - start);
    return (struct view){line, end ? (size_t)(end - line) : lines->size - start};
}

bool inventory_matches(const struct bytes *lines, const struct bytes *expected)
{
    for (size_t at = 0; at < greatest(lines->size, expected->size);) {
        struct view found = line_at(lines, at), wanted = line_at(expected, at);
        if (view_compare(found, wanted) != 0) {
            fprintf(stderr, "read  %.*s\nnot   %.*s\n", (int)found.size, (const char *)found.data,
                    (int)wanted.size, (const char *)wanted.data);
            return false;
        }
        at += found.size + 1;
    }
    return lines->size == expected->size;
}
