/* Building next with a box of it as a checkpoint has it. In each pair of regions the old side is
 * next's, and the new side is the source's.
 *
 * Invariants:
 *   1. A chunk outside the box keeps its record and its time, even a damaged one.
 *   2. A chunk inside it gets the source's record, time and .mcc file, or their absence.
 *   3. A file in which nothing differs keeps its entry.
 *   4. Only an undo takes a damaged chunk. */
#include <inttypes.h>
#include <stdio.h>

#include "core/base/path.h"
#include "core/minecraft/folders.h"
#include "core/saves/diff.h"
#include "core/saves/load.h"
#include "core/saves/patch.h"
#include "core/saves/undo_scope.h"

/* In a box of up to so many chunks, the source is verified even where next has the same bytes. An
 * admin who tries to mend a chunk then hears that the checkpoint is no better. */
#define ALWAYS_VERIFIED 4096

struct file_change {
    struct name name;
    struct entry entry; /* a mode of 0 removes it */
};

struct patcher {
    struct store *store;
    struct blobs *blobs;
    const struct box_request *request;
    bool undoes, is_dry_run, verifies_all;
    struct timespec now;
    struct patched_state *patch;
    struct box_patched *patched;
    struct id_set chunks;
    struct fault refusal;

    /* Of the folder in hand: */
    size_t folder;
    ARRAY(struct file_change) files;
};

static void patcher_free(struct patcher *patcher)
{
    id_set_free(&patcher->chunks);
    ARRAY_FREE(&patcher->files);
}

static int refuse_damage(struct patcher *patcher, const struct region_pair *pair,
                         struct position chunk, const char *damage)
{
    return fail(&patcher->refusal, -EBADMSG,
                "the chunk %" PRId32 ",%" PRId32 " in %s/%s is damaged in the checkpoint '%s': %s; "
                "%s",
                chunk.x, chunk.z, patcher->patched->source.folders[patcher->folder],
                pair->name.text, patcher->request->state.checkpoint, damage,
                patcher->undoes ? "load that whole file instead"
                                : "'tractfs log --box' shows the other checkpoints");
}

/* The folder of a world that lies on another disk is a link, and its files are in no checkpoint. */
static int require_type(struct patcher *patcher, const struct entry *entry, mode_t type,
                        const char *name)
{
    if (!entry->mode || (entry->mode & S_IFMT) == type)
        return 0;
    return fail(&patcher->refusal, -EINVAL, "%s%s%s is not a %s, here or in the checkpoint",
                patcher->patched->next.folders[patcher->folder], name[0] ? "/" : "", name,
                type == S_IFDIR ? "directory" : "regular file");
}

/* `content` is NULL to give the file the source's bytes, or its absence. */
static int change_file(struct patcher *patcher, struct name name, const struct entry *live,
                       const struct entry *source, const struct content *content)
{
    struct file_change change = {name, *source};
    if (content || (source->mode && !patcher->undoes)) {
        change.entry = live->mode ? *live : *source;
        change.entry.content = content ? *content : source->content;
        change.entry.version += live->mode || content;
        change.entry.mtime = patcher->now;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", patcher->patched->next.folders[patcher->folder]);
    TRY(path_descend(path, name.text, NULL));
    TRY(patch_note(patcher->patch, path, live, &change.entry));
    return ARRAY_ADD(&patcher->files, &change);
}

/* Returns whether the chunk's .mcc file differs. */
static int take_external_file(struct patcher *patcher, const struct region_pair *pair,
                              struct position position)
{
    struct name name = external_name(position);
    struct entry live, source;
    TRY(entry_at(patcher->blobs, pair->old.folder, name.text, &live));
    TRY(entry_at(patcher->blobs, pair->new.folder, name.text, &source));
    TRY(require_type(patcher, &live, S_IFREG, name.text));
    TRY(require_type(patcher, &source, S_IFREG, name.text));
    int same = live.mode || source.mode ? same_content(patcher->blobs, &live, &source) : 1;
    TRY(same);
    if (!same)
        TRY(change_file(patcher, name, &live, &source, NULL));
    return !same;
}

/* Returns whether the two regions have the same record and time for the chunk. */
static int is_same_chunk(const struct region_pair *pair, unsigned index)
{
    const struct region *live = &pair->old.region, *source = &pair->new.region;
    if (source->locations[index] &&
        (live->times[index] != source->times[index] ||
         region_chunk_overlaps(live, index) != region_chunk_overlaps(source, index)))
        return 0;
    if (pair->is_shared[index])
        return 1;
    AUTO_REGION_CHUNK struct region_chunk ours = {0}, theirs = {0};
    int error = region_read_chunk(live, index, &ours);
    /* The store may have lost what is to be replaced. */
    if (error)
        return unless_damage(error);
    TRY(region_read_chunk(source, index, &theirs));
    return !ours.damage && !theirs.damage &&
           view_compare(bytes_view(&ours.record), bytes_view(&theirs.record)) == 0;
}

static int verify_chunk(struct patcher *patcher, const struct region_pair *pair, unsigned index,
                        struct position position)
{
    AUTO_WHOLE_CHUNK struct whole_chunk chunk = {0};
    TRY(whole_chunk_read(&pair->new, index, position, &chunk));
    if (chunk.own.damage)
        return refuse_damage(patcher, pair, position, chunk.own.damage);
    if (!chunk.own.record.size)
        return 0;
    if (region_chunk_overlaps(&pair->new.region, index))
        return refuse_damage(patcher, pair, position, "its sectors overlap another chunk's");
    int is_sound = chunk_stream_is_sound(chunk.stream);
    TRY(is_sound);
    return is_sound ? 0 : refuse_damage(patcher, pair, position, "its data does not inflate");
}

/* Returns whether the chunk's record or time differs. */
static int examine_chunk(struct patcher *patcher, const struct region_pair *pair, unsigned index,
                         struct position position)
{
    int same = is_same_chunk(pair, index);
    TRY(same);
    int file_differs = pair->has_external_files ? take_external_file(patcher, pair, position) : 0;
    TRY(file_differs);
    if (!same || file_differs)
        TRY(positions_add(&patcher->chunks, position));
    /* The first folder is the terrain's. */
    patcher->patched->removed += !same && !patcher->folder && !pair->new.region.locations[index];
    if (!patcher->undoes && (!same || file_differs || patcher->verifies_all))
        TRY(verify_chunk(patcher, pair, index, position));
    return !same;
}

/* Returns whether the source's file can be taken as it is: nothing lies outside the box, or for an
 * undo, nothing there has changed. So an undo gives back the very bytes, damage included. */
static int takes_whole_file(const struct patcher *patcher, const struct region_pair *pair)
{
    const struct region *live = &pair->old.region, *source = &pair->new.region;
    for (unsigned index = 0; index < REGION_CHUNKS; index++) {
        if (chunk_is_in_box(pair, index, patcher->request->box, &(struct position){0}) ||
            (!live->locations[index] && !source->locations[index]))
            continue;
        if (!patcher->undoes || live->times[index] != source->times[index])
            return 0;
        AUTO_REGION_CHUNK struct region_chunk ours = {0}, theirs = {0};
        TRY(region_read_chunk(live, index, &ours));
        TRY(region_read_chunk(source, index, &theirs));
        if (ours.damage || theirs.damage
                ? live->locations[index] != source->locations[index]
                : view_compare(bytes_view(&ours.record), bytes_view(&theirs.record)) != 0)
            return 0;
    }
    return 1;
}

static int admit(struct store *store, size_t size)
{
    STORE_LOCKED(store);
    return live_admit(store, size);
}

static int rewrite_region(struct patcher *patcher, struct region_pair *pair,
                          const bool differs[REGION_CHUNKS])
{
    struct region *live = &pair->old.region;
    AUTO_REGION_CHUNK struct region_chunk chunk = {0};
    /* The sectors of all that go are free for all that come. */
    for (unsigned index = 0; index < REGION_CHUNKS; index++)
        if (differs[index])
            live->locations[index] = 0;
    for (unsigned index = 0; index < REGION_CHUNKS; index++) {
        struct position position;
        if (!chunk_is_in_box(pair, index, patcher->request->box, &position) || !differs[index])
            continue;
        TRY(region_read_chunk(&pair->new.region, index, &chunk));
        if (chunk.damage)
            return refuse_damage(patcher, pair, position, chunk.damage);
        TRY(region_put_chunk(live, index, bytes_view(&chunk.record),
                             pair->new.region.times[index]));
    }
    struct content content = {.size = live->file.size};
    if (!patcher->is_dry_run) {
        TRY(admit(patcher->store, live->file.written));
        TRY(overlay_chunk(&live->file, patcher->blobs, NULL, false));
        content = live->file.stored;
    }
    return change_file(patcher, pair->name, &pair->old.file, &pair->new.file, &content);
}

static int patch_region(void *context, struct region_pair *pair)
{
    struct patcher *patcher = context;
    bool differs[REGION_CHUNKS] = {0}, any_differs = false;
    TRY(progress_report(patcher->request->progress, "comparing", patcher->chunks.count, 0));
    TRY(require_type(patcher, &pair->old.file, S_IFREG, pair->name.text));
    TRY(require_type(patcher, &pair->new.file, S_IFREG, pair->name.text));
    for (unsigned index = 0; index < REGION_CHUNKS; index++) {
        struct position position;
        if (!chunk_is_in_box(pair, index, patcher->request->box, &position))
            continue;
        int result = examine_chunk(patcher, pair, index, position);
        TRY(result);
        differs[index] = result;
        any_differs |= differs[index];
    }
    if (!any_differs)
        return 0;
    int is_whole = takes_whole_file(patcher, pair);
    TRY(is_whole);
    return is_whole ? change_file(patcher, pair->name, &pair->old.file, &pair->new.file, NULL)
                    : rewrite_region(patcher, pair, differs);
}

static int order_files(const void *a, const void *b)
{
    return strcmp(((const struct file_change *)a)->name.text,
                  ((const struct file_change *)b)->name.text);
}

/* Stores the changes in the directory at this path below `directory`, which is made if need be,
 * with the owner and mode of the one above. An undo removes what it leaves empty, unless `source`
 * has it too. */
static int store_changes(struct patcher *patcher, struct entry *directory,
                         const struct entry *source, const char *path,
                         const struct file_change *files, size_t count)
{
    struct view name;
    struct file_change inner;
    if (path_next(&path, &name)) {
        struct entry theirs;
        snprintf(inner.name.text, sizeof inner.name.text, "%.*s", (int)name.size,
                 (const char *)name.data);
        TRY(entry_at(patcher->blobs, directory, inner.name.text, &inner.entry));
        TRY(entry_at(patcher->blobs, source, inner.name.text, &theirs));
        if (!inner.entry.mode)
            inner.entry = (struct entry){.id = directory->id,
                                         .mode = directory->mode,
                                         .uid = directory->uid,
                                         .gid = directory->gid,
                                         .atime = patcher->now};
        if (!S_ISDIR(inner.entry.mode))
            return -ENOTDIR;
        TRY(store_changes(patcher, &inner.entry, &theirs, path, files, count));
        if (patcher->undoes && !inner.entry.names && !theirs.mode)
            inner.entry = (struct entry){0};
        files = &inner;
        count = 1;
    }
    AUTO_ARRAY ARRAY(struct change) changes = {0};
    for (const struct file_change *file = files; file < files + count; file++) {
        struct entry old;
        struct change change = {view_of_string(file->name.text),
                                file->entry.mode ? &file->entry : NULL};
        TRY(entry_at(patcher->blobs, directory, file->name.text, &old));
        TRY(ARRAY_ADD(&changes, &change));
        directory->names += (file->entry.mode != 0) - (old.mode != 0);
        directory->subdirectories += S_ISDIR(file->entry.mode) - S_ISDIR(old.mode);
        if (!old.mode || !file->entry.mode)
            directory->mtime = patcher->now;
    }
    return directory_apply(patcher->blobs, directory, changes.items, changes.count);
}

/* Gives the folders of both states. */
static int open_folders(struct patcher *patcher, const struct entry *source_root,
                        struct entry live[BOX_FOLDERS], struct entry source[BOX_FOLDERS])
{
    const struct box_request *request = patcher->request;
    const struct entry *live_root = &patcher->patch->base.hold.root;
    struct fault *fault = &patcher->refusal;
    struct world world;
    int found = world_find(patcher->blobs, live_root, request, &world, fault);
    if (!found)
        found = world_find(patcher->blobs, source_root, request, &world, fault);
    else if (found > 0)
        found = world_exists(&world, source_root);
    TRY(found);
    if (!found && !patcher->undoes)
        return refuse_missing_world(request, fault);
    int here = world_open(&world, live_root, live, &patcher->patched->next);
    TRY(here);
    int there = world_open(&world, source_root, source, &patcher->patched->source);
    TRY(there);
    return here || there || patcher->undoes ? 0 : refuse_missing_dimension(&world, fault);
}

static int patch_folders(struct patcher *patcher, const struct entry *source_root,
                         struct entry *root)
{
    struct entry live[BOX_FOLDERS] = {0}, source[BOX_FOLDERS] = {0};
    struct folder_walk walk = {patcher->blobs, patcher->request->box, patcher->verifies_all,
                               patch_region, patcher};
    TRY(open_folders(patcher, source_root, live, source));
    for (size_t i = 0; i < BOX_FOLDERS; i++) {
        patcher->folder = i;
        ARRAY_FREE(&patcher->files);
        TRY(require_type(patcher, &live[i], S_IFDIR, ""));
        TRY(require_type(patcher, &source[i], S_IFDIR, ""));
        TRY(folders_walk(&walk, &live[i], &source[i]));
        ARRAY_SORT(&patcher->files, order_files);
        if (patcher->files.count && !patcher->is_dry_run)
            TRY(store_changes(patcher, root, source_root, patcher->patched->next.folders[i],
                              patcher->files.items, patcher->files.count));
    }
    patcher->patched->chunks = patcher->chunks.count;
    return undo_scope_of_box(&patcher->patch->scope, box_format(patcher->request->box).text,
                             patcher->patched->next.dimension.text,
                             patcher->patched->next.directory);
}

static int build(struct patcher *patcher, const struct entry *source, struct fault *fault)
{
    struct store *store = patcher->store;
    const struct state *state = &patcher->request->state;
    struct save *save;
    struct entry root;
    /* The claim keeps a reclaim from the new blobs until they are held. */
    CLAIM(claim, store);
    TRY(claim_save(&claim, state->save, &save, fault));
    if (!patcher->is_dry_run) {
        TRY(store_require_writable(store, fault));
        TRY(refuse_if_written(store, save, "", fault));
    }
    TRY(find_root(store, save, NULL, &root, fault));
    root_hold(&patcher->patch->base, store, &root);
    patcher->now = clock_timespec(store_wall_time(store));
    /* A dry run stores nothing, and must not hold up a server that is running. */
    if (patcher->is_dry_run)
        claim_release(&claim);
    int error = OUTSIDE_LOCK(store, patch_folders(patcher, source, &root));
    if (error && patcher->refusal.text[0])
        return fail(fault, error, "%s", patcher->refusal.text);
    TRY(explain(store, error, "load", state->checkpoint, fault));
    root_hold(&patcher->patch->made, store, &root);
    return 0;
}

/* A patched file shows the chunks of both sides to whoever can read either. */
static int require_readable(const struct patcher *patcher, struct fault *fault)
{
    const struct box_request *request = patcher->request;
    const struct box_patched *patched = patcher->patched;
    for (size_t i = 0; i < patcher->patch->differences.count; i++) {
        const char *path = patcher->patch->differences.items[i].path;
        const char *name = strrchr(path, '/') + 1;
        size_t folder = 0;
        while (!has_prefix(path, patched->next.folders[folder]))
            folder++;
        if (!request_may_read(request, NULL, patched->next.folders[folder], name) ||
            !request_may_read(request, request->state.checkpoint, patched->source.folders[folder],
                              name))
            return fail(fault, -EACCES,
                        "permission denied: you may not read all the files of that box");
    }
    return 0;
}

int box_patch(struct store *store, const struct box_request *request, unsigned flags,
              struct patched_state **patch, struct box_patched *patched, struct fault *fault)
{
    struct box box = request->box;
    int64_t chunks = (int64_t)(box.east - box.west + 1) * (box.south - box.north + 1);
    AUTO_HELD struct held_state source = {0};
    TRY(state_hold(&source, store, &request->state, fault));
    *patch = calloc(1, sizeof **patch);
    if (!*patch)
        return explain(store, -ENOMEM, "load", request->state.checkpoint, fault);
    AUTO(patcher_free)
    struct patcher patcher = {.store = store,
                              .blobs = store_blobs(store),
                              .request = request,
                              .undoes = flags & LOAD_UNDOES,
                              .is_dry_run = flags & LOAD_IS_DRY_RUN,
                              .verifies_all = chunks <= ALWAYS_VERIFIED,
                              .patch = *patch,
                              .patched = patched};
    patched->removed = 0;
    TRY(build(&patcher, &source.hold.root, fault));
    return require_readable(&patcher, fault);
}
