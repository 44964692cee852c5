#include "tests/core/support/model.h"

#include <stdio.h>
#include <string.h>

#include "tests/core/support/sim_disk.h"

struct text model_save_name(unsigned save)
{
    return (struct text){{'s', (char)('0' + save)}};
}

struct text model_checkpoint_name(unsigned checkpoint)
{
    return (struct text){{'c', (char)('0' + checkpoint)}};
}

static struct text join(struct text above, char letter, unsigned number)
{
    size_t length = strlen(above.text);
    snprintf(above.text + length, sizeof above.text - length, "/%c%u", letter, number);
    return above;
}

static struct text directory_in(struct text root, unsigned directory)
{
    return directory ? join(root, 'd', directory) : root;
}

struct text model_directory_path(unsigned save, unsigned directory)
{
    return directory_in(model_save_name(save), directory);
}

struct text model_file_path(unsigned save, unsigned file)
{
    return join(model_directory_path(save, file % MODEL_DIRECTORIES), 'f',
                file / MODEL_DIRECTORIES);
}

void model_file_resize(struct model_file *file, size_t size)
{
    size_t more = size - least(size, file->data.size);
    sim_disk_is_allocating = true;
    memset(bytes_extend(&file->data, more), 0, more);
    sim_disk_is_allocating = false;
    file->data.size = size;
}

void model_file_write(struct model_file *file, struct view data, size_t offset)
{
    model_file_resize(file, greatest(file->data.size, data.size ? offset + data.size : 0));
    if (data.data && data.size)
        memmove(file->data.data + offset, data.data, data.size);
    else if (data.size)
        memset(file->data.data + offset, 0, data.size);
}

struct model_file *model_file_new(struct view data)
{
    sim_disk_is_allocating = true;
    struct model_file *file = calloc(1, sizeof *file);
    if (!file)
        abort();
    file->references = 1;
    model_file_write(file, data, 0);
    return file;
}

void model_file_release(struct model_file **owner)
{
    struct model_file *file = TAKE(*owner);
    if (!file || --file->references)
        return;
    bytes_free(&file->data);
    bytes_free(&file->previous);
    free(file);
}

void model_tree_clear(struct model_tree *tree)
{
    for (size_t i = 0; i < MODEL_FILES; i++)
        model_file_release(&tree->files[i]);
    *tree = (struct model_tree){0};
}

void model_tree_copy(struct model_tree *to, const struct model_tree *from)
{
    model_tree_clear(to);
    memcpy(to->directories, from->directories, sizeof to->directories);
    for (size_t i = 0; i < MODEL_FILES; i++) {
        const struct model_file *file = from->files[i];
        if (file)
            to->files[i] =
                model_file_new(bytes_view(file->rewriting ? &file->previous : &file->data));
    }
}

void model_free(struct model *model)
{
    for (size_t save = 0; save < MODEL_SAVES; save++) {
        model_tree_clear(&model->saves[save].next);
        for (size_t i = 0; i < MODEL_CHECKPOINTS; i++)
            model_tree_clear(&model->saves[save].checkpoints[i]);
    }
}

static uint64_t digest_of(const char *path, struct view data)
{
    return hash_blob(data, hash_blob(view_of_string(path), 0).key).key;
}

static uint64_t tree_digest(const struct model_tree *tree, struct text root, bool after_crash)
{
    uint64_t digest = 0;
    for (unsigned i = 0; i < MODEL_DIRECTORIES; i++)
        digest +=
            tree->directories[i] ? digest_of(directory_in(root, i).text, (struct view){0}) : 0;
    for (unsigned i = 0; i < MODEL_FILES; i++) {
        const struct model_file *file = tree->files[i];
        if (file)
            digest += digest_of(
                join(directory_in(root, i % MODEL_DIRECTORIES), 'f', i / MODEL_DIRECTORIES).text,
                bytes_view(after_crash && file->rewriting ? &file->previous : &file->data));
    }
    return digest;
}

uint64_t model_digest(const struct model *model, bool after_crash)
{
    uint64_t digest = 0;
    for (unsigned number = 0; number < MODEL_SAVES; number++) {
        const struct model_save *save = &model->saves[number];
        struct text checkpoints;
        snprintf(checkpoints.text, sizeof checkpoints.text, "s%u/" CHECKPOINTS_NAME, number);
        digest += tree_digest(&save->next, model_save_name(number), after_crash);
        for (unsigned i = 0; save->next.directories[0] && i < MODEL_CHECKPOINTS; i++)
            digest += tree_digest(&save->checkpoints[i], join(checkpoints, 'c', i), false);
    }
    return digest;
}

static int add_directory(struct store *store, const char *path, uint64_t *digest)
{
    AUTO_BYTES struct bytes names = {0}, data = {0};
    TRY(path_list(store, path, &names));
    bool is_shelf = strcmp(basename(path), CHECKPOINTS_NAME) == 0;
    for (size_t at = 0; at < names.size; at += strlen((char *)names.data + at) + 1) {
        const char *name = (char *)names.data + at;
        char child[PATH_MAX], checkpoints[PATH_MAX + 16];
        struct stat status;
        if (is_shelf && name[0] != 'c')
            continue;
        snprintf(child, sizeof child, "%s%s%s", path, path[0] ? "/" : "", name);
        snprintf(checkpoints, sizeof checkpoints, "%s/" CHECKPOINTS_NAME, child);
        data.size = 0;
        TRY(path_stat(store, child, &status));
        TRY(S_ISDIR(status.st_mode) ? add_directory(store, child, digest)
                                    : path_read(store, child, &data));
        TRY(path[0] ? 0 : add_directory(store, checkpoints, digest));
        *digest += digest_of(child, bytes_view(&data));
    }
    return 0;
}

int store_digest(struct store *store, uint64_t *digest)
{
    *digest = 0;
    return add_directory(store, "", digest);
}
