/* Writing a state out as plain files.
 *
 * The store may be hostile. Every name is one legal component, made anew relative to its
 * directory's descriptor, and no symlink is followed. Set-id bits, devices and privileged xattrs
 * are left out. */
#include <fcntl.h>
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
    int descriptor;
    unsigned depth;
    size_t path_size;
    bool damaged;
};

struct extraction {
    struct blobs *blobs;
    const struct state *state;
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

static int result_of(long outcome)
{
    /* A failure to write must not pass for damage in the store. */
    if (outcome >= 0)
        return 0;
    return errno == EIO ? -EREMOTEIO : -errno;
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

static int write_all(int file, struct view data, uint64_t offset)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t written = pwrite(file, data.data + done, data.size - done, (off_t)(offset + done));
        TRY(result_of(written));
        done += written;
    }
    return 0;
}

/* Goes on past damage, and then gives -ECORRUPT. */
static int write_bytes(struct extraction *extraction, int file, const struct content *content)
{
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
            error = extent_read(extraction->blobs, &extent, at, extraction->buffer, extent.size);
            if (!error)
                TRY(write_all(file, (struct view){extraction->buffer, extent.size}, at));
        }
        if (is_damage(error))
            result = error;
        else
            TRY(error);
        at += extent.size;
        TRY(progress_report(extraction->progress, "extracting", extraction->result->bytes + at,
                            extraction->total));
    }
    TRY(result_of(ftruncate(file, (off_t)content->size)));
    return result;
}

/* What the destination cannot keep, such as an owner, is passed over. */
static int write_attributes(struct extraction *extraction, int file, const struct entry *entry)
{
    AUTO(xattrs_close) struct xattrs xattrs = {0};
    int error = xattrs_open(&xattrs, extraction->blobs, entry);
    if (is_damage(error))
        TRY(report(extraction, S_ISDIR(entry->mode), "its extended attributes are damaged"));
    else
        TRY(error);
    for (struct view name, value; !error && xattrs_next(&xattrs, &name, &value);) {
        char text[XATTR_NAME_MAX + 1] = "";
        memcpy(text, name.data, name.size);
        if (strncmp(text, "user.", 5) == 0)
            fsetxattr(file, text, value.data, value.size, 0);
    }
    if (geteuid() == 0 && fchown(file, entry->uid, entry->gid) < 0 && errno == EDQUOT)
        return -EDQUOT;
    fchmod(file, entry->mode & (S_ISDIR(entry->mode) ? 07777 : 0777));
    futimens(file, (struct timespec[]){entry->atime, entry->mtime});
    return 0;
}

/* The name must be neither one that has been written nor one that is yet to be. */
static bool keep_partial(const struct extraction *extraction, int directory, const char *name)
{
    for (unsigned number = 0; number < PARTIAL_NAMES; number++) {
        char partial[NAME_SIZE];
        snprintf(partial, sizeof partial, "%.240s" PARTIAL_SUFFIX "%.0u", name, number);
        const struct open_directory *parent = extraction->deepest;
        struct entry taken;
        if (parent &&
            directory_find(extraction->blobs, &parent->entry, view_of_string(partial), &taken) == 0)
            continue;
        if (renameat2(directory, name, directory, partial, RENAME_NOREPLACE) == 0)
            return true;
    }
    return false;
}

static int write_area(struct extraction *extraction, int directory, const char *name,
                      const struct entry *entry)
{
    AUTO_CLOSE int file = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    TRY(result_of(file));
    int error = write_bytes(extraction, file, &entry->content);
    if (!error) {
        extraction->result->areas++;
        extraction->result->bytes += entry->content.size;
        return write_attributes(extraction, file, entry);
    }
    if (!is_damage(error) || !extraction->partial || !keep_partial(extraction, directory, name))
        unlinkat(directory, name, 0);
    return error;
}

static int write_special(struct extraction *extraction, int directory, const char *name,
                         const struct entry *entry)
{
    if (S_ISLNK(entry->mode)) {
        TRY(content_read(extraction->blobs, &entry->content, 0, extraction->buffer,
                         entry->content.size));
        extraction->buffer[entry->content.size] = 0;
        if (!extraction->buffer[0])
            return -ECORRUPT;
        TRY(result_of(symlinkat((char *)extraction->buffer, directory, name)));
    } else if (S_ISFIFO(entry->mode) || S_ISSOCK(entry->mode)) {
        TRY(result_of(mknodat(directory, name, entry->mode & (S_IFMT | 0777), 0)));
        fchmodat(directory, name, entry->mode & 0777, 0);
    } else {
        return report(extraction, false, "it is a device, and devices are not extracted");
    }
    if (geteuid() == 0 &&
        fchownat(directory, name, entry->uid, entry->gid, AT_SYMLINK_NOFOLLOW) < 0 &&
        errno == EDQUOT)
        return -EDQUOT;
    utimensat(directory, name, (struct timespec[]){entry->atime, entry->mtime},
              AT_SYMLINK_NOFOLLOW);
    return 0;
}

/* Takes the descriptor over, even if it fails. */
static int begin_directory(struct extraction *extraction, int descriptor, const struct entry *entry)
{
    struct open_directory *parent = extraction->deepest;
    struct open_directory *directory = calloc(1, sizeof *directory);
    if (!directory) {
        close(descriptor);
        return -ENOMEM;
    }
    directory->parent = parent;
    directory->entry = *entry;
    directory->descriptor = descriptor;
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
    close(directory->descriptor);
    free(directory);
}

/* Its attributes come last, since writing into it changes its times and may need its mode. */
static int end_directory(struct extraction *extraction)
{
    const struct open_directory *directory = extraction->deepest;
    if (directory->damaged)
        TRY(report(extraction, true, "some or all of the names in it are lost"));
    TRY(write_attributes(extraction, directory->descriptor, &directory->entry));
    close_deepest(extraction);
    return 0;
}

/* A directory is only begun. */
static int write_entry(struct extraction *extraction, int directory, struct view name,
                       const struct entry *entry)
{
    char text[NAME_SIZE] = "";
    memcpy(text, name.data, name.size);
    if (extraction->path.size)
        bytes_put(&extraction->path, "/", 1);
    bytes_put(&extraction->path, text, name.size + 1);
    TRY(bytes_status(&extraction->path));
    extraction->path.size--;
    if (S_ISDIR(entry->mode)) {
        TRY(result_of(mkdirat(directory, text, 0700)));
        int inner = openat(directory, text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        TRY(result_of(inner));
        return begin_directory(extraction, inner, entry);
    }
    int error = S_ISREG(entry->mode) ? write_area(extraction, directory, text, entry)
                                     : write_special(extraction, directory, text, entry);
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
    TRY(write_entry(extraction, directory->descriptor, cursor_item(names)->key, &child));
    cursor_next(names);
    return 0;
}

static int write_tree(struct extraction *extraction, int destination, const struct entry *entry)
{
    int descriptor = fcntl(destination, F_DUPFD_CLOEXEC, 0);
    TRY(result_of(descriptor));
    TRY(begin_directory(extraction, descriptor, entry));
    while (extraction->deepest) {
        struct open_directory *directory = extraction->deepest;
        extraction->path.size = directory->path_size;
        extraction->path.data[directory->path_size] = 0;
        TRY(directory->names.depth ? take_item(extraction, directory) : end_directory(extraction));
    }
    return 0;
}

static bool is_legal(const char *name)
{
    return name_is_legal(view_of_string(name));
}

static int open_destination(const char *path, struct fault *fault)
{
    TRY(disk_make_directory(path, fault));
    if (disk_directory_has(path, is_legal))
        return fail(fault, -ENOTEMPTY, "%s is not empty; give a new or empty directory", path);
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = -errno;
    if (directory < 0)
        return fail(fault, error, "cannot make the directory %s: %s", path, strerror(-error));
    return directory;
}

static int write_state(struct extraction *extraction, int directory, const struct entry *entry)
{
    extraction->total = entry->content.size;
    extraction->names_left = entry->descendants;
    bytes_put_fixed(&extraction->path, 0, 1);
    TRY(bytes_status(&extraction->path));
    extraction->path.size = 0;
    if (S_ISDIR(entry->mode))
        TRY(write_tree(extraction, directory, entry));
    else
        TRY(write_entry(extraction, directory, view_of_string(basename(extraction->state->path)),
                        entry));
    return result_of(syncfs(directory));
}

int store_extract(struct store *store, const struct state *state, const char *path, bool partial,
                  struct progress *progress, damage_visitor *visit, void *context,
                  struct extracted *extracted, struct fault *fault)
{
    *extracted = (struct extracted){0};
    AUTO_PINNED struct pinned pinned = {0};
    TRY(pinned_take(&pinned, store, state, fault));
    struct entry entry;
    int error = directory_resolve(store_blobs(store), &pinned.pin.root,
                                  state->path ? state->path : "", &entry);
    TRY(explain(store, error, "find", state->path, fault));
    AUTO_CLOSE int directory = open_destination(path, fault);
    TRY(directory);
    AUTO_FREE struct extraction *extraction = malloc(sizeof *extraction);
    if (!extraction)
        return explain(store, -ENOMEM, "extract", state->save, fault);
    *extraction = (struct extraction){.blobs = store_blobs(store),
                                      .state = state,
                                      .partial = partial,
                                      .progress = progress,
                                      .visit = visit,
                                      .context = context,
                                      .result = extracted};
    error = write_state(extraction, directory, &entry);
    if (error)
        fault_describe(fault, "cannot write %s/%s: %s", path,
                       extraction->path.size ? (const char *)extraction->path.data : "",
                       is_damage(error) || error == -ECANCELED ? fault_reason(error)
                                                               : strerror(-error));
    while (extraction->deepest)
        close_deepest(extraction);
    bytes_free(&extraction->path);
    return error;
}
