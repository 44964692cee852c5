/* Saves that an older release pulled with the uid of another machine's user. */
#include "core/saves/migration.h"

#include "core/index/reown.h"
#include "core/saves/replica_steps.h"

/* The catalog cannot change a checkpoint's root, so an equal checkpoint takes its place. */
static int replace_checkpoint(struct store *store, struct save *save,
                              const struct checkpoint *model)
{
    struct catalog *catalog = live_catalog(store);
    const struct checkpoint *old = checkpoint_with_tree(save, model->tree);
    if (!old || entry_identical(&old->root, &model->root))
        return 0;
    uint32_t tree = catalog->next_tree;
    TRY(catalog_add_checkpoint(catalog, save, model));
    if (save->prev == model->tree)
        TRY(catalog_set_prev(catalog, save, tree));
    return catalog_delete_checkpoint(catalog, save, model->tree);
}

/* The root comes last, since its owner says whether the save still needs mending. */
static int record(struct store *store, const struct replica *replica, const struct entry *root)
{
    CLAIM(claim, store);
    struct save *save;
    claim_tree(&claim, replica->tree);
    TRY(replica_find_unchanged(store, replica, &save));
    if (live_save(save)->node)
        return -EBUSY;
    for (size_t i = 0; i < replica->checkpoints.count; i++)
        TRY(replace_checkpoint(store, save, replica->checkpoints.items + i));
    TRY(live_record_root(store, save, root));
    if (replica->changed)
        return 0;
    int64_t digest;
    TRY(root_digest(root, &digest));
    return catalog_add_state(live_catalog(store), save, replica->state, digest);
}

static int mend(struct store *store, struct replica *replica, uid_t uid, gid_t gid)
{
    struct reowner reowner = {.blobs = store_blobs(store), .uid = uid, .gid = gid};
    TRY(replica_take_history(store, replica));
    for (size_t i = 0; i < replica->checkpoints.count; i++) {
        struct entry *root = &replica->checkpoints.items[i].root;
        int error = reown_tree(&reowner, root, root);
        /* One that cannot be read stays as it is. */
        if (error && !is_damage(error))
            return error;
    }
    struct entry root;
    TRY(reown_tree(&reowner, &replica->root, &root));
    TRY(record(store, replica, &root));
    return replicas_commit(store);
}

int saves_mend_owners(struct store *store, uid_t uid, gid_t gid, struct fault *fault)
{
    if (!migration_owes(store, MIGRATE_OWNERS))
        return 0;
    /* Root keeps the ids, and a store that is another user's is not this one's to change. */
    if (uid == 0 || os_belongs_to_another(store_disk(store)->path, uid))
        return 0;
    LOCKED(store_job(store));
    AUTO_REPLICAS struct replicas replicas = {0};
    TRY(explain(store, replicas_take(store, &replicas), "list", "the saves", fault));
    for (size_t i = 0; i < replicas.count; i++) {
        struct replica *replica = replicas.items + i;
        if (replica->removed || !replica->state || replica->root.uid == uid)
            continue;
        TRY(store_require_writable(store, fault));
        TRY(explain(store, mend(store, replica, uid, gid), "change the owner of",
                    replica->name.text, fault));
    }
    return explain(store, migration_note_done(store, MIGRATE_OWNERS), "change the owner of",
                   "the saves", fault);
}
