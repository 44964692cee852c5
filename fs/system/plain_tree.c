#include "fs/system/plain_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/system/plain_files.h"

static struct plain_tree *tree_of(struct tree_writer *writer)
{
    return (struct plain_tree *)writer;
}

/* Unless it is the top, its directory is the entry before it. */
static struct begun_entry *deepest(const struct plain_tree *tree)
{
    return &tree->begun.items[tree->begun.count - 1];
}

/* Takes the entry's descriptor over, even if it fails. */
static int push(struct plain_tree *tree, const struct begun_entry *entry)
{
    int error = ARRAY_ADD(&tree->begun, entry);
    if (error)
        cleanup_close(&entry->file);
    return error;
}

/* A network filesystem may tell of a failed write only now. */
static int pop(struct plain_tree *tree)
{
    int file = deepest(tree)->file;
    tree->begun.count--;
    return file >= 0 && close(file) < 0 ? -errno : 0;
}

int plain_tree_open(struct plain_tree *tree, struct fault *fault)
{
    struct begun_entry top = {.file = open(tree->writer.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    int error = top.file < 0 ? -errno : push(tree, &top);
    if (error)
        return fail(fault, error, "cannot open %s: %s", tree->writer.path, strerror(-error));
    return 0;
}

static int open_new_or_empty(struct tree_writer *writer, struct fault *fault)
{
    const char *path = writer->path;
    DIR *listing = mkdir(path, 0700) == 0 || errno == EEXIST ? opendir(path) : NULL;
    if (!listing) {
        int error = -errno;
        return fail(fault, error, "cannot make the directory %s: %s", path, strerror(-error));
    }
    bool is_empty = true;
    for (const struct dirent *item; is_empty && (item = readdir(listing));)
        is_empty = strcmp(item->d_name, ".") == 0 || strcmp(item->d_name, "..") == 0;
    closedir(listing);
    if (!is_empty)
        return fail(fault, -ENOTEMPTY, "%s is not empty; give a new or empty directory", path);
    return plain_tree_open(tree_of(writer), fault);
}

static int begin_entry(struct tree_writer *writer, const char *name, const struct stat *status,
                       const char *link_text)
{
    int directory = deepest(tree_of(writer))->file;
    struct begun_entry entry = {.file = -1, .size = S_ISREG(status->st_mode) ? status->st_size : 0};
    snprintf(entry.name, sizeof entry.name, "%s", name);
    TRY(plain_make(directory, name, status, link_text, &entry.file));
    if (S_ISDIR(status->st_mode)) {
        entry.file = openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (entry.file < 0)
            return -errno;
    }
    return push(tree_of(writer), &entry);
}

static int write_data(struct tree_writer *writer, struct view data, uint64_t offset)
{
    struct begun_entry *entry = deepest(tree_of(writer));
    entry->written_to = offset + data.size;
    return plain_write(entry->file, data, offset);
}

static int add_final_hole(const struct begun_entry *entry)
{
    if (entry->written_to == entry->size)
        return 0;
    return ftruncate(entry->file, (off_t)entry->size) < 0 ? -errno : 0;
}

static int end_entry(struct tree_writer *writer, const struct stat *status, struct view xattrs)
{
    struct plain_tree *tree = tree_of(writer);
    const struct begun_entry *entry = deepest(tree);
    struct stat wanted = *status;
    if (!tree->sets_owners)
        wanted.st_uid = SAME_OWNER;
    TRY(add_final_hole(entry));
    if (entry->file >= 0)
        TRY(plain_set_attributes(entry->file, &wanted, xattrs));
    else
        TRY(plain_set_attributes_at(entry[-1].file, entry->name, &wanted));
    /* The top stays open, for the sync. */
    return tree->begun.count > 1 ? pop(tree) : 0;
}

static int abandon_file(struct tree_writer *writer, const char *new_name)
{
    const struct begun_entry *entry = deepest(tree_of(writer));
    int directory = entry[-1].file;
    if (new_name) {
        TRY(add_final_hole(entry));
        if (renameat2(directory, entry->name, directory, new_name, RENAME_NOREPLACE) < 0)
            return -errno;
    } else {
        unlinkat(directory, entry->name, 0);
    }
    pop(tree_of(writer));
    return 0;
}

struct plain_tree plain_tree_at(const char *path, bool sets_owners)
{
    return (struct plain_tree){
        .writer = {path, open_new_or_empty, begin_entry, write_data, end_entry, abandon_file},
        .sets_owners = sets_owners};
}

int plain_tree_sync(const struct plain_tree *tree, struct fault *fault)
{
    int top = tree->begun.items[0].file;
    if (syncfs(top) < 0 || (fsync(top) < 0 && errno != EINVAL))
        return fail(fault, -EIO, "cannot make %s durable: %s", tree->writer.path, strerror(errno));
    return 0;
}

void plain_tree_close(struct plain_tree *tree)
{
    while (tree->begun.count)
        pop(tree);
    free(tree->begun.items);
}

static int order_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

void close_walk(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}

FTS *open_walk(const char *path)
{
    return fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_COMFOLLOW,
                    order_names);
}

void remove_tree(const char *path)
{
    struct stat status;
    if (unlink(path) == 0 || lstat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return;
    AUTO_WALK FTS *walk = open_walk(path);
    if (!walk)
        return;
    for (const FTSENT *item = fts_read(walk); item; item = fts_read(walk)) {
        if (item->fts_info == FTS_D)
            chmod(item->fts_path, S_IRWXU);
        else
            remove(item->fts_path);
    }
}
