/* Naming what is damaged, and repairing the store's own files. */
#include <stdio.h>
#include <string.h>

#include "core/check/mend.h"
#include "core/check/scrub.h"
#include "core/check/verify.h"
#include "core/live/parts.h"
#include "core/live/roots.h"
#include "core/packs/pack_file.h"
#include "core/reclaim/sweep.h"
#include "core/saves/states.h"
#include "core/upkeep.h"

#define DAMAGED_SUFFIX ".damaged"

struct check {
    struct verifier verifier;
    struct store *store;
    struct roots roots;
    const struct root *root;
    damage_visitor *visit;
    void *context;
    struct checked *result;
};

static void check_free(struct check *check)
{
    verifier_free(&check->verifier);
    roots_free(&check->roots);
}

static int report_path(struct walker *walker, bool directory)
{
    struct check *check = (struct check *)walker;
    const struct root *root = check->root;
    TRY(verifier_count_hurt(walker, directory));
    struct damage damage = {.save = roots_name(&check->roots, root->save_name),
                            .path = (const char *)walker->path.data,
                            .directory = directory,
                            .removed = root_is_removed(root)};
    if (root->checkpoint)
        damage.checkpoint = roots_name(&check->roots, root->checkpoint_name);
    check->result->damaged++;
    return check->visit(check->context, &damage);
}

static int check_roots(struct check *check)
{
    TRY(roots_take(check->store, &check->roots));
    for (size_t i = 0; i < roots_count(&check->roots); i++) {
        check->root = roots_at(&check->roots, i);
        if (check->root->kind == ROOT_BEFORE || check->root->kind == ROOT_OPEN)
            continue;
        int error = walk_entry(&check->verifier.walker, &check->root->entry);
        check->result->truncated = error == -E2BIG;
        if (error && !is_damage(error))
            return check->result->truncated ? 0 : error;
    }
    return 0;
}

static int note_catalogs(struct store *store)
{
    const char *problems[MIRRORS];
    TRY(scrub_inspect_catalogs(store, problems));
    for (size_t i = 0; i < MIRRORS; i++)
        if (problems[i])
            health_note_once(store_health(store), mirror_names[i], problems[i]);
    return 0;
}

static int report_healed(struct check *check, uint32_t id, unsigned sectors, bool repaired)
{
    char problem[80];
    snprintf(problem, sizeof problem, "%u %s damaged", sectors,
             sectors == 1 ? "sector is" : "sectors are");
    struct pack_name name = pack_name(id);
    struct damage damage = {
        .file = name.text, .problem = problem, .repaired = repaired, .healed = true};
    return check->visit(check->context, &damage);
}

/* Damage that no save needs is a finding only for a repair, which can get rid of it. */
static int inspect_pack(struct check *check, uint32_t id, bool repair)
{
    struct store *store = check->store;
    struct health *health = store_health(store);
    struct pack_name name = pack_name(id);
    struct pack_verdict verdict;
    TRY(packs_verify(store_packs(store), id, repair, &verdict));
    int index_damaged = pack_index_is_damaged(store_packs(store), id);
    TRY(index_damaged);
    if (index_damaged)
        health_note_once(health, pack_index_name(id).text, "it is damaged");
    if (verdict.missing)
        health_note_once(health, name.text, PACK_HAS_GONE);
    if (verdict.damaged && repair)
        health_note_once(health, name.text, "it has damaged records");
    bool damaged = health_has_finding(health, name.text);
    bool needs_copying =
        damaged || verdict.restored || health_has_finding(health, pack_index_name(id).text);
    if (repair && needs_copying)
        TRY(sweep_salvage(store, id, damaged ? DAMAGED_SUFFIX : NULL));
    if (verdict.restored && !verdict.damaged)
        return report_healed(check, id, verdict.restored, repair);
    return 0;
}

static int inspect_files(struct check *check, bool repair, struct progress *progress)
{
    struct store *store = check->store;
    TRY(note_catalogs(store));
    AUTO_ARRAY struct pack_summaries packs = {0};
    TRY(packs_list(store_packs(store), &packs));
    size_t count = packs.count;
    for (size_t i = 0; i < count; i++) {
        TRY(progress_report(progress, "reading packs", i, count));
        TRY(inspect_pack(check, packs.items[i].id, repair));
    }
    if (!repair)
        return 0;
    TRY(mend_from_copies(store, progress));
    TRY(live_commit(store, COMMIT_SNAPSHOT));
    return sweep_protect(store);
}

static int report_files(struct check *check, bool repaired)
{
    struct health *health = store_health(check->store);
    AUTO_ARRAY ARRAY(struct finding) findings = {0};
    {
        LOCKED(&health->lock);
        TRY(ARRAY_ADD_ALL(&findings, health->findings.items, health->findings.count));
        if (repaired) {
            ARRAY_FREE(&health->findings);
            health->has_lost_finding = false;
        }
    }
    bool saves_are_whole = !check->result->damaged;
    for (size_t i = 0; i < findings.count; i++) {
        const struct finding *finding = findings.items + i;
        bool harmless = saves_are_whole && strstr(finding->file, ".pack") &&
                        strcmp(finding->problem, PACK_HAS_GONE) != 0;
        check->result->damaged += !repaired && !harmless;
        TRY(check->visit(check->context, &(struct damage){.file = finding->file,
                                                          .problem = finding->problem,
                                                          .repaired = repaired,
                                                          .harmless = harmless}));
    }
    return 0;
}

/* A store whose directory was removed may still read well, through files that are open. */
static int require_store_present(struct store *store)
{
    struct disk *disk = store_disk(store);
    int error = disk->confirm ? disk->confirm(disk) : 0;
    return error == -EREMOVED ? health_stop(store_health(store), "find", disk->path, error) : error;
}

static int run(struct check *check, bool repair, struct progress *progress)
{
    struct store *store = check->store;
    TRY(require_store_present(store));
    /* So that what is read is on the disk. A store that cannot commit can still be checked. */
    live_commit(store, COMMIT_MIRROR);
    TRY(inspect_files(check, repair, progress));
    TRY(verifier_init(&check->verifier, store_blobs(store), progress));
    check->verifier.walker.hurt = report_path;
    TRY(check_roots(check));
    check->result->blobs = check->verifier.blobs;
    check->result->bytes = check->verifier.bytes;
    if (repair && !check->result->damaged)
        TRY(scrub_note_repair(store));
    return report_files(check, repair);
}

static int ignore(void *context, const struct damage *damage)
{
    (void)context;
    (void)damage;
    return 0;
}

/* A repair's first commit accepts the loss of the saves that an incomplete catalog lacks, and from
 * then on a reclaim takes their blobs for orphans. So all that can be cancelled comes before it: a
 * check that changes nothing. */
static int repair_incomplete(struct check *check, struct progress *progress)
{
    struct store *store = check->store;
    struct checked trial_result = {0};
    AUTO(check_free)
    struct check trial = {.store = store, .visit = ignore, .result = &trial_result};
    TRY(run(&trial, false, progress));
    store_set_incomplete(store, false);
    int error = run(check, true, NULL);
    if (error)
        store_set_incomplete(store, true);
    return error;
}

int store_check(struct store *store, bool repair, struct progress *progress, damage_visitor *visit,
                void *context, struct checked *checked, struct fault *fault)
{
    *checked = (struct checked){0};
    LOCKED(store_job(store));
    bool accepts_loss = repair && store_is_incomplete(store);
    if (repair && !accepts_loss)
        TRY(store_require_writable(store, fault));
    AUTO(check_free)
    struct check check = {.store = store, .visit = visit, .context = context, .result = checked};
    int error = accepts_loss ? repair_incomplete(&check, progress) : run(&check, repair, progress);
    return explain(store, error, repair ? "repair" : "check", store_disk(store)->path, fault);
}
