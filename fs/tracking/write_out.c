#include "fs/tracking/write_out.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/list.h"
#include "fs/system/paths.h"
#include "fs/tracking/contents.h"
#include "fs/tracking/links.h"
#include "fs/tracking/places.h"
#include "fs/tracking/steps.h"
#include "fs/tracking/writers.h"

struct write_out {
    struct walk walk;
    const struct texts *holders;
    bool only_looks;
    struct survey survey;
    struct steps steps;
    struct stamps stamps;
    struct texts covered; /* the globs that chose what next has of this root */
    uint64_t names_staged;
    /* While the walk is in a staged directory: its path, and the length of the one it is for. */
    const char *staged_directory;
    size_t staged_for;
};

static int equals_node(struct walk *walk, const struct spot *spot, struct node *node,
                       const struct stat *stored)
{
    if ((spot->plain.st_mode & S_IFMT) != (stored->st_mode & S_IFMT))
        return 0;
    if (S_ISLNK(stored->st_mode))
        return link_equals_node(spot->parent->directory, spot->name, walk->store, node);
    if (spot->plain.st_size != stored->st_size)
        return 0;
    AUTO_CLOSE int file = contents_open(spot->parent->directory, spot->name);
    return file < 0 ? 0 : contents_equal(walk->store, node, file, stored->st_size);
}

/* Returns whether a holder has the plain file's bytes. */
static int is_held(struct write_out *out, const struct spot *spot)
{
    struct walk *walk = &out->walk;
    for (size_t i = out->holders->count; i--;) {
        char path[PATH_MAX + 3 * NAME_MAX];
        struct found found;
        snprintf(path, sizeof path, "%s/" CHECKPOINTS_NAME "/%s/%s", walk->save,
                 out->holders->items[i], walk->path);
        if (node_resolve(walk->store, path, &found) < 0)
            continue;
        int equal = equals_node(walk, spot, found.node, &found.status);
        node_forget(walk->store, found.node, 1);
        if (equal)
            return equal;
    }
    return 0;
}

static int add_step(struct write_out *out, const struct spot *spot, enum step_kind kind,
                    char *staged_path)
{
    if (out->only_looks)
        return 0;
    return steps_add(&out->steps, &(struct step){kind, out->walk.plain_path, out->walk.path,
                                                 staged_path, spot->plain, spot->stored});
}

/* Its own step gives the directory its mode again. */
static void unlock_directory(const struct write_out *out, const struct spot *spot)
{
    if (!out->only_looks && spot->reach == REACH_INSIDE && !(spot->plain.st_mode & S_IWUSR))
        fchmod(spot->directory, (spot->plain.st_mode & ALLPERMS) | S_IWUSR);
}

/* Chooses where the spot is staged, and adds the step that puts it in place. */
static int begin_staging(struct write_out *out, const struct spot *spot, char staged[PATH_MAX])
{
    const char *plain = out->walk.plain_path;
    if (out->staged_directory) {
        TRY(path_join(staged, out->staged_directory, plain + out->staged_for + 1));
        return add_step(out, spot, STEP_ARRIVE, staged);
    }
    int directory_length = (int)(strlen(plain) - strlen(spot->name));
    if (snprintf(staged, PATH_MAX, "%.*s" STAGED_PREFIX "%" PRIu64, directory_length, plain,
                 ++out->names_staged) >= PATH_MAX)
        return -ENAMETOOLONG;
    unlock_directory(out, spot->parent);
    staged_remove(AT_FDCWD, staged);
    return add_step(out, spot, STEP_RENAME, staged);
}

/* What root writes into a player's directory must be the player's. */
static void give_to_owner(int file, const struct spot *parent)
{
    struct stat directory;
    if (geteuid() == 0 && fstat(parent->directory, &directory) == 0 &&
        fchown(file, directory.st_uid, directory.st_gid) < 0)
        return;
}

static int stage_file(struct write_out *out, const struct spot *spot)
{
    struct store *store = out->walk.store;
    char staged[PATH_MAX];
    out->survey.differences++;
    if (out->only_looks)
        return 0;
    TRY(begin_staging(out, spot, staged));
    if (S_ISLNK(spot->stored.st_mode)) {
        AUTO_FREE char *text = NULL;
        TRY(node_readlink(store, spot->node, &text));
        return symlink(text, staged) < 0 ? -errno : 0;
    }
    int file = open(staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return -errno;
    give_to_owner(file, spot->parent);
    int error = contents_copy_out(store, spot->node, file, spot->stored.st_size);
    /* The disk can work on it while the next one is written. */
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (close(file) < 0 && !error)
        error = -errno;
    return error;
}

static int write_directory(struct write_out *out, struct spot *spot)
{
    struct walk *walk = &out->walk;
    size_t before = out->steps.count;
    TRY(walk_below(walk, spot));
    bool has_changed = out->steps.count != before;
    if (spot->reach != REACH_INSIDE)
        return has_changed ? add_step(out, spot, STEP_SYNC, NULL) : 0;
    bool mode_differs =
        spot->plain.st_mode != spot->stored.st_mode && walk_is_in_scope(walk) &&
        !stamps_confirm(&out->stamps, stamp_of(walk->path, &spot->plain, &spot->stored));
    return has_changed || mode_differs ? add_step(out, spot, STEP_DIRECTORY, NULL) : 0;
}

/* The walk goes on in the new directory, and finds it empty. */
static int enter_new_directory(struct write_out *out, struct spot *spot, const char *path)
{
    spot->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (spot->directory < 0)
        return -errno;
    if (spot->parent)
        give_to_owner(spot->directory, spot->parent);
    spot->plain.st_mode = S_IFDIR | S_IRWXU;
    TRY(walk_below(&out->walk, spot));
    return add_step(out, spot, STEP_DIRECTORY, NULL);
}

static int stage_directory(struct write_out *out, struct spot *spot)
{
    char staged[PATH_MAX];
    if (out->only_looks)
        return walk_below(&out->walk, spot);
    TRY(begin_staging(out, spot, staged));
    if (mkdir(staged, S_IRWXU) < 0)
        return -errno;
    if (out->staged_directory)
        return enter_new_directory(out, spot, staged);
    out->staged_directory = staged;
    out->staged_for = strlen(out->walk.plain_path);
    int error = enter_new_directory(out, spot, staged);
    out->staged_directory = NULL;
    return error;
}

/* Of a link that is followed only the link goes, so what lies behind it is merely looked at. */
static int remove_directory(struct write_out *out, struct spot *spot)
{
    size_t before = out->steps.count;
    bool only_looked = out->only_looks;
    bool takes_link =
        spot->is_followed && spot->reach == REACH_INSIDE && walk_is_in_scope(&out->walk);
    out->only_looks |= takes_link;
    int error = walk_below(&out->walk, spot);
    out->only_looks = only_looked;
    TRY(error);
    if (spot->reach != REACH_INSIDE || (spot->is_followed && !takes_link))
        return out->steps.count != before ? add_step(out, spot, STEP_SYNC, NULL) : 0;
    unlock_directory(out, spot->parent);
    return add_step(out, spot, STEP_REMOVE, NULL);
}

/* Returns whether the plain file stays. */
static int keep_if_equal(struct write_out *out, const struct spot *spot)
{
    const struct stat *plain = &spot->plain;
    const struct stat *stored = &spot->stored;
    uint64_t stamp = stamp_of(out->walk.path, plain, stored);
    if (stamps_confirm(&out->stamps, stamp))
        return 1;
    int equal = equals_node(&out->walk, spot, spot->node, stored);
    if (equal <= 0)
        return equal;
    out->survey.differences += plain->st_mode != stored->st_mode;
    if (plain->st_mode != stored->st_mode || !same_time(plain->st_mtim, stored->st_mtim))
        TRY(add_step(out, spot, STEP_LABEL, NULL));
    else if (!status_doubt(plain))
        stamps_add(&out->stamps, stamp);
    return 1;
}

/* For a plain file whose bytes are in no checkpoint. Returns as clear_file does. */
static int clear_unheld(struct write_out *out, const struct spot *spot)
{
    if (!S_ISREG(spot->plain.st_mode) ||
        contents_are_readable(spot->parent->directory, spot->name)) {
        out->survey.has_unheld = true;
        return fail(out->walk.fault, -EBUSY,
                    "%s has just changed, so it is not replaced; quit the game first",
                    out->walk.plain_path);
    }
    /* What cannot be read is never removed, and is moved only if it is in the way. */
    if (!spot->node)
        return 0;
    TRY(add_step(out, spot, STEP_SET_ASIDE, NULL));
    return 1;
}

/* Returns whether the way is clear for what the store has. */
static int clear_file(struct write_out *out, const struct spot *spot)
{
    int stays = keep_if_equal(out, spot);
    TRY(stays);
    if (stays)
        return 0;
    int held = is_held(out, spot);
    TRY(held);
    if (!held)
        return clear_unheld(out, spot);
    if (spot->node && !S_ISDIR(spot->stored.st_mode))
        return 1;
    out->survey.differences++;
    unlock_directory(out, spot->parent);
    TRY(add_step(out, spot, STEP_REMOVE, NULL));
    return 1;
}

static int write_root(struct write_out *out, struct spot *spot)
{
    struct walk *walk = &out->walk;
    /* This state is from before the root was tracked, and says nothing about it. */
    if (!spot->node)
        return 0;
    texts_free(&out->covered);
    TRY(place_read_globs(walk->store, spot->node, &out->covered));
    if (spot->plain.st_mode)
        return write_directory(out, spot);
    if (out->only_looks)
        return walk_below(walk, spot);
    TRY(make_directories(walk->plain_path, walk->fault));
    return enter_new_directory(out, spot, walk->plain_path);
}

static int write_spot(struct write_out *out, struct spot *spot)
{
    struct walk *walk = &out->walk;
    if (!spot->parent)
        return write_root(out, spot);
    mode_t plain = spot->plain.st_mode;
    mode_t stored = spot->stored.st_mode;
    /* A file that was not tracked when this state was kept is no leftover. */
    if (!stored) {
        enum reach then = globs_reach(&out->covered, path_below(walk->path, walk->root->place));
        if (then == REACH_NONE || (then == REACH_ON_THE_WAY && !S_ISDIR(plain)))
            return 0;
        if (then == REACH_ON_THE_WAY)
            spot->reach = then;
    }
    if (S_ISDIR(plain) && S_ISDIR(stored))
        return write_directory(out, spot);
    if (spot->is_followed && S_ISLNK(stored) &&
        link_equals_node(spot->parent->directory, spot->name, walk->store, spot->node))
        return 0;
    if (!walk_is_in_scope(walk) && ((plain && !S_ISDIR(plain)) || (stored && !S_ISDIR(stored))))
        return 0;
    if (S_ISDIR(plain)) {
        TRY(remove_directory(out, spot));
    } else if (plain) {
        int is_clear = clear_file(out, spot);
        if (is_clear <= 0)
            return is_clear;
    }
    if (S_ISDIR(stored))
        return stage_directory(out, spot);
    return S_ISREG(stored) || S_ISLNK(stored) ? stage_file(out, spot) : 0;
}

static int visit(struct walk *walk, struct spot *spot)
{
    return walk_fail(walk, write_spot(list_item(walk, struct write_out, walk), spot), "write");
}

static void write_out_init(struct write_out *out, const struct walk *model,
                           const struct texts *holders)
{
    *out = (struct write_out){.walk = *model, .holders = holders};
    out->walk.visit = visit;
    stamps_read(&out->stamps, model->save);
}

static void write_out_free(struct write_out *out)
{
    steps_free(&out->steps);
    texts_free(&out->covered);
    stamps_write(&out->stamps, out->walk.save, false);
    stamps_free(&out->stamps);
}

int write_out_survey(const struct walk *model, const struct texts *holders, struct survey *survey)
{
    struct fault fault = {""};
    AUTO(write_out_free) struct write_out out;
    write_out_init(&out, model, holders);
    out.walk.fault = &fault;
    out.only_looks = true;
    int error = walk_roots(&out.walk);
    *survey = out.survey;
    return error && !survey->has_unheld ? fail(model->fault, error, "%s", fault.text) : 0;
}

int write_out_run(const struct walk *model, const struct texts *holders, uint64_t *changed,
                  json_t *problems)
{
    AUTO(write_out_free) struct write_out out;
    write_out_init(&out, model, holders);
    out.walk.clears_staged = true;
    TRY(walk_roots(&out.walk));
    TRY(steps_prepare(&out.steps, model->fault));
    TRY(writers_refuse(model));
    TRY(steps_carry_out(&out.steps, &out.stamps, problems, model->fault));
    *changed += out.survey.differences;
    return 0;
}
