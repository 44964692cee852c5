/* Handing a state to a writer of plain files.
 *
 * The store may be hostile. Every name is one legal component. Set-id bits, devices and privileged
 * xattrs are left out. */
#include <stdio.h>
#include <string.h>

#include "core/index/xattrs.h"
#include "core/live/parts.h"
#include "core/saves/states.h"
#include "core/upkeep.h"

#define PARTIAL_SUFFIX ".partial"
#define PARTIAL_NAMES 100

/* A directory that is being written. They are on the heap, so depth takes no stack. */
struct open_directory {
    struct open_directory *parent;
    struct entry entry;
    struct cursor names;
    unsigned depth;
    size_t path_size;
    bool damaged;
};

struct extraction {
    struct blobs *blobs;
    const struct state *state;
    struct tree_writer *writer;
    bool partial;
    struct progress *progress;
    damage_visitor *visit;
    void *context;
    struct extracted *result;
    uint64_t total, names_left;
    struct bytes path;              /* ends in a NUL, which is not counted */
    struct open_directory *deepest; /* NULL if one file is all that is extracted */
    uint8_t buffer[BLOB_MAX];
};

/* A failure to write must not pass for damage in the store. */
static int written(int result)
{
    return is_damage(result) ? -EREMOTEIO : result;
}

static int report(struct extraction *extraction, bool directory, const char *problem)
{
    extraction->result->lost++;
    return extraction->visit(extraction->context,
                             &(struct damage){.problem = problem,
                                              .save = extraction->state->save,
                                              .checkpoint = extraction->state->checkpoint,
                                              .path = (const char *)extraction->path.data,
                                              .directory = directory});
}

static struct stat status_of(const struct entry *entry)
{
    mode_t allowed = S_IFMT | (S_ISDIR(entry->mode) ? 07777 : 0777);
    return (struct stat){.st_mode = entry->mode & allowed,
                         .st_uid = os_shown_user(entry->uid),
                         .st_gid = os_shown_group(entry->gid),
                         .st_size = (off_t)entry->content.size,
                         .st_atim = entry->atime,
                         .st_mtim = entry->mtime};
}

static int begin_entry(struct extraction *extraction, const char *name, const struct entry *entry,
                       const char *link_text)
{
    struct stat status = status_of(entry);
    return written(extraction->writer->begin(extraction->writer, name, &status, link_text));
}

/* Goes on past damage, and then gives -ECORRUPT. */
static int write_bytes(struct extraction *extraction, const struct content *content)
{
    struct tree_writer *writer = extraction->writer;
    EXTENTS(extents, extraction->blobs, content);
    int result = 0;
    for (uint64_t at = 0; at < content->size && (!result || extraction->partial);) {
        struct extent extent;
        int error = extents_find(&extents, at, &extent);
        if (is_damage(error) && extents.cursor.depth)
            extent = (struct extent){.offset = at, .size = cursor_item(&extents.cursor)->span};
        else
            TRY(error);
        if (extent.shape == SHAPE_CHUNK) {
            struct view data = {extraction->buffer, extent.size};
            error = extent_read(extraction->blobs, &extent, at, extraction->buffer, extent.size);
            if (!error)
                TRY(written(writer->write(writer, data, at)));
        }
        if (is_damage(error))
            result = error;
        else
            TRY(error);
        at += extent.size;
        TRY(progress_report(extraction->progress, "extracting", extraction->result->bytes + at,
                            extraction->total));
    }
    return result;
}

static int end_entry(struct extraction *extraction, const struct entry *entry)
{
    AUTO(xattrs_close) struct xattrs xattrs = {0};
    AUTO_BYTES struct bytes kept = {0};
    int error = xattrs_open(&xattrs, extraction->blobs, entry);
    if (is_damage(error))
        TRY(report(extraction, S_ISDIR(entry->mode), "its extended attributes are damaged"));
    else
        TRY(error);
    for (struct view name, value; !error && xattrs_next(&xattrs, &name, &value);) {
        char text[XATTR_NAME_MAX + 1] = "";
        memcpy(text, name.data, name.size);
        if (!has_prefix(text, "user."))
            continue;
        bytes_put_view(&kept, (struct view){(const uint8_t *)text, name.size + 1});
        bytes_put_view(&kept, value);
    }
    TRY(bytes_status(&kept));
    struct stat status = status_of(entry);
    return written(extraction->writer->end(extraction->writer, &status, bytes_view(&kept)));
}

/* The name must be neither one that has been written nor one that is yet to be. */
static bool keep_partial(const struct extraction *extraction, const char *name)
{
    for (unsigned number = 0; number < PARTIAL_NAMES; number++) {
        char partial[NAME_SIZE];
        snprintf(partial, sizeof partial, "%.240s" PARTIAL_SUFFIX "%.0u", name, number);
        const struct open_directory *parent = extraction->deepest;
        struct entry taken;
        if (parent &&
            directory_find(extraction->blobs, &parent->entry, view_of_string(partial), &taken) == 0)
            continue;
        if (extraction->writer->abandon(extraction->writer, partial) == 0)
            return true;
    }
    return false;
}

static int write_area(struct extraction *extraction, const char *name, const struct entry *entry)
{
    TRY(begin_entry(extraction, name, entry, NULL));
    int error = write_bytes(extraction, &entry->content);
    if (!error) {
        extraction->result->areas++;
        extraction->result->bytes += entry->content.size;
        return end_entry(extraction, entry);
    }
    if (!is_damage(error) || !extraction->partial || !keep_partial(extraction, name))
        extraction->writer->abandon(extraction->writer, NULL);
    return error;
}

static int write_special(struct extraction *extraction, const char *name, const struct entry *entry)
{
    if (S_ISLNK(entry->mode)) {
        TRY(content_read(extraction->blobs, &entry->content, 0, extraction->buffer,
                         entry->content.size));
        extraction->buffer[entry->content.size] = 0;
        if (!extraction->buffer[0])
            return -ECORRUPT;
    } else if (!S_ISFIFO(entry->mode) && !S_ISSOCK(entry->mode)) {
        return report(extraction, false, "it is a device, and devices are not extracted");
    }
    TRY(begin_entry(extraction, name, entry, (const char *)extraction->buffer));
    return end_entry(extraction, entry);
}

static int enter_directory(struct extraction *extraction, const struct entry *entry)
{
    struct open_directory *parent = extraction->deepest;
    struct open_directory *directory = calloc(1, sizeof *directory);
    if (!directory)
        return -ENOMEM;
    directory->parent = parent;
    directory->entry = *entry;
    directory->depth = parent ? parent->depth + 1 : 0;
    directory->path_size = extraction->path.size;
    extraction->deepest = directory;
    if (directory->depth > DEPTH_MAX)
        return -ECORRUPT;
    int error = directory_open(&directory->names, extraction->blobs, entry);
    directory->damaged = is_damage(error);
    return directory->damaged ? 0 : error;
}

static void close_deepest(struct extraction *extraction)
{
    struct open_directory *directory = extraction->deepest;
    extraction->deepest = directory->parent;
    cursor_close(&directory->names);
    free(directory);
}

/* Its attributes come last, since writing into it changes its times and may need its mode. */
static int end_directory(struct extraction *extraction)
{
    const struct open_directory *directory = extraction->deepest;
    if (directory->damaged)
        TRY(report(extraction, true, "some or all of the names in it are lost"));
    TRY(end_entry(extraction, &directory->entry));
    close_deepest(extraction);
    return 0;
}

/* A directory is only begun. */
static int write_entry(struct extraction *extraction, struct view name, const struct entry *entry)
{
    char text[NAME_SIZE] = "";
    memcpy(text, name.data, name.size);
    if (extraction->path.size)
        bytes_put(&extraction->path, "/", 1);
    bytes_put(&extraction->path, text, name.size + 1);
    TRY(bytes_status(&extraction->path));
    extraction->path.size--;
    if (S_ISDIR(entry->mode)) {
        TRY(begin_entry(extraction, text, entry, NULL));
        return enter_directory(extraction, entry);
    }
    int error = S_ISREG(entry->mode) ? write_area(extraction, text, entry)
                                     : write_special(extraction, text, entry);
    return is_damage(error) ? report(extraction, false, NULL) : error;
}

/* Goes down into the item at the directory's cursor, or writes it, or passes over it if it is
 * damaged. */
static int take_item(struct extraction *extraction, struct open_directory *directory)
{
    struct cursor *names = &directory->names;
    bool is_name = cursor_level(names) == 0;
    struct entry child;
    int error = is_name ? directory_decode(&directory->entry, cursor_item(names), &child)
                        : cursor_descend(names);
    if (is_damage(error)) {
        directory->damaged = true;
        cursor_next(names);
        return 0;
    }
    if (error || !is_name)
        return error;
    /* A few nodes that refer to each other many times must not pass for a small save. */
    if (!extraction->names_left)
        return -ECORRUPT;
    extraction->names_left--;
    TRY(write_entry(extraction, cursor_item(names)->key, &child));
    cursor_next(names);
    return 0;
}

static int write_tree(struct extraction *extraction, const struct entry *entry)
{
    TRY(enter_directory(extraction, entry));
    while (extraction->deepest) {
        struct open_directory *directory = extraction->deepest;
        extraction->path.size = directory->path_size;
        extraction->path.data[directory->path_size] = 0;
        TRY(directory->names.depth ? take_item(extraction, directory) : end_directory(extraction));
    }
    return 0;
}

static int write_state(struct extraction *extraction, const struct entry *entry)
{
    extraction->total = entry->content.size;
    extraction->names_left = entry->descendants;
    bytes_put_fixed(&extraction->path, 0, 1);
    TRY(bytes_status(&extraction->path));
    extraction->path.size = 0;
    if (S_ISDIR(entry->mode))
        return write_tree(extraction, entry);
    return write_entry(extraction, view_of_string(basename(extraction->state->path)), entry);
}

int store_extract_root(struct store *store, const struct entry *root, const struct state *state,
                       struct tree_writer *writer, bool partial, struct progress *progress,
                       damage_visitor *visit, void *context, struct extracted *extracted,
                       struct fault *fault)
{
    *extracted = (struct extracted){0};
    struct entry entry;
    int error = directory_resolve(store_blobs(store), root, state->path ? state->path : "", &entry);
    TRY(explain(store, error, "find", state->path, fault));
    TRY(writer->open(writer, fault));
    AUTO_FREE struct extraction *extraction = malloc(sizeof *extraction);
    if (!extraction)
        return explain(store, -ENOMEM, "extract", state->save, fault);
    *extraction = (struct extraction){.blobs = store_blobs(store),
                                      .state = state,
                                      .writer = writer,
                                      .partial = partial,
                                      .progress = progress,
                                      .visit = visit,
                                      .context = context,
                                      .result = extracted};
    error = write_state(extraction, &entry);
    if (error)
        fault_describe(fault, "cannot write %s/%s: %s", writer->path,
                       extraction->path.size ? (const char *)extraction->path.data : "",
                       is_damage(error) || error == -ECANCELED ? fault_reason(error)
                                                               : strerror(-error));
    while (extraction->deepest)
        close_deepest(extraction);
    bytes_free(&extraction->path);
    return error;
}

int store_extract(struct store *store, const struct state *state, struct tree_writer *writer,
                  bool partial, struct progress *progress, damage_visitor *visit, void *context,
                  struct extracted *extracted, struct fault *fault)
{
    *extracted = (struct extracted){0};
    AUTO_HELD struct held_state held = {0};
    TRY(state_hold(&held, store, state, fault));
    return store_extract_root(store, &held.hold.root, state, writer, partial, progress, visit,
                              context, extracted, fault);
}
