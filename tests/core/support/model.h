/* What a store should hold, as plain buffers: a few saves of a few files in a few directories. */
#ifndef TRACTFS_MODEL_H
#define TRACTFS_MODEL_H

#include "tests/core/support/paths.h"

#define MODEL_SAVES 3
#define MODEL_CHECKPOINTS 3
#define MODEL_DIRECTORIES 3 /* the first is the save's root */
#define MODEL_FILES 9       /* each is in the directory that its number gives, modulo those */

struct model_file {
    unsigned references, writers;
    unsigned rewrite, rewriters; /* which rewrite it is in, and the handles that take part */
    struct bytes data, previous;
    bool rewriting;
};

struct model_tree {
    bool directories[MODEL_DIRECTORIES]; /* the first says whether the tree exists */
    struct model_file *files[MODEL_FILES];
};

struct model {
    struct model_save {
        struct model_tree next, checkpoints[MODEL_CHECKPOINTS];
    } saves[MODEL_SAVES];
};

struct text {
    char text[64];
};

struct text model_save_name(unsigned save);
struct text model_checkpoint_name(unsigned checkpoint);
struct text model_directory_path(unsigned save, unsigned directory);
struct text model_file_path(unsigned save, unsigned file);

struct model_file *model_file_new(struct view data);
void model_file_release(struct model_file **file);
void model_file_resize(struct model_file *file, size_t size);
/* Zeros, if the data's pointer is NULL. */
void model_file_write(struct model_file *file, struct view data, size_t offset);
void model_tree_clear(struct model_tree *tree);
/* As a checkpoint or a fork does: a file in mid-rewrite gives its previous bytes. */
void model_tree_copy(struct model_tree *to, const struct model_tree *from);
void model_free(struct model *model);

/* Equal for equal states. With `after_crash`, a file in mid-rewrite counts with its previous bytes.
 */
uint64_t model_digest(const struct model *model, bool after_crash);
/* By listing and reading everything but the checkpoints that the store named itself. */
int store_digest(struct store *store, uint64_t *digest);

#endif
