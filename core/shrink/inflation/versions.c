#include "core/shrink/inflation/versions.h"

#include <string.h>
#include <sys/stat.h>

#include "core/base/array.h"
#include "core/blobs/group.h"

/* A smaller area cannot gain what its records would cost. */
#define AREA_MIN 200
#define PORTION_SIZE (16 * MIB)
/* These bound the lists' memory. What is past them stays as it is. */
#define CHUNKS_MAX (512 * KIB)
#define VERSIONS_MAX (128 * KIB)
#define NODES_LISTED_MAX (256 * KIB)
#define OTHERS_MAX (64 * KIB)

void versions_free(struct versions *versions)
{
    survey_free(&versions->survey);
    free(versions->chunks.items);
    free(versions->old.items);
    free(versions->same_paths.items);
    free(versions->others.items);
    id_set_free(&versions->families_listed);
    bytes_free(&versions->slow);
}

static bool is_worthy_area(const struct entry *entry)
{
    return S_ISREG(entry->mode) && entry->content.size >= AREA_MIN;
}

static struct located_area locate(const struct survey *survey)
{
    const struct entry *entry = survey->walker.entry;
    struct view path = bytes_view(&survey->walker.path);
    const uint8_t *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    size_t name_at = slash ? slash + 1 - path.data : 0;
    if (survey->dormant)
        return (struct located_area){.content = entry->content,
                                     .save = survey->dormant->save,
                                     .path = entry->content.ref.key,
                                     .mtime = entry->mtime};
    uint32_t save = survey->root->save;
    return (struct located_area){
        .content = entry->content,
        .save = save,
        .path = hash_short(path, save),
        .directory = hash_short((struct view){path.data, name_at}, 0),
        .name = hash_short((struct view){path.data + name_at, path.size - name_at}, 0),
        .mtime = entry->mtime};
}

static bool is_unexamined(const struct versions *versions, const struct slot *slot)
{
    if (slot->flags & SLOT_PENDING || slot->type & RECORD_NODES || record_is_inflated(slot->type))
        return false;
    /* While it was the newest, it may have gone into a group of history as a copy. */
    const struct candidate *dormant = versions->survey.dormant;
    if (!group_is_history(slot->type, slot->cost) ||
        (dormant && !(dormant->note->flags & NOTE_SHRUNK)))
        return true;
    bool of_first_format = !(slot->cost & GROUP_HAS_ROLE);
    return versions->survey.pace->thorough || (of_first_format && versions->first_format);
}

static int add_chunk(struct versions *versions, struct old_chunk chunk)
{
    size_t count = versions->old.count;
    if (versions->chunks.count == CHUNKS_MAX || count == VERSIONS_MAX)
        return 0;
    struct old_version fresh = {.area = locate(&versions->survey),
                                .age = versions->survey.roots_walked,
                                .first_chunk = versions->chunks.count};
    if (versions->survey.dormant)
        fresh.newest = versions->survey.dormant->newest;
    struct old_version last = count ? versions->old.items[count - 1] : (struct old_version){0};
    bool same = count && last.age == fresh.age && last.area.path == fresh.area.path;
    if (!same || last.size >= PORTION_SIZE) {
        fresh.portion = same ? last.portion + 1 : 0;
        TRY(ARRAY_ADD(&versions->old, &fresh));
    }
    struct old_version *version = &versions->old.items[versions->old.count - 1];
    version->chunk_count++;
    version->size += chunk.size;
    return ARRAY_ADD(&versions->chunks, &chunk);
}

static int note_blob(struct survey *survey, const struct found_blob *blob)
{
    struct versions *versions = (struct versions *)survey;
    const struct slot *slot = &blob->slot;
    if (blob->is_node)
        return 0;
    if (blob->is_current && slot_is_derived(slot)) {
        bytes_put_fixed(&versions->slow, slot->key, 8);
        return bytes_status(&versions->slow);
    }
    bool is_old = survey->dormant ? !blob->is_current : survey->root->kind == ROOT_CHECKPOINT;
    if (!is_old || !is_worthy_area(survey->walker.entry) || slot->size != blob->needed ||
        !is_unexamined(versions, slot))
        return 0;
    return add_chunk(versions, (struct old_chunk){slot->key, survey->walker.position, slot->size});
}

/* For items that start with a struct located_area. */
static int order_paths(const void *a, const void *b)
{
    return order_of(((const struct located_area *)a)->path, ((const struct located_area *)b)->path);
}

/* The old versions are in the order of their paths, and there are some. */
static int list_area(struct versions *versions)
{
    if (!is_worthy_area(versions->survey.walker.entry))
        return 0;
    struct located_area area = locate(&versions->survey);
    if (bsearch(&area, versions->old.items, versions->old.count, sizeof(struct old_version),
                order_paths))
        TRY(ARRAY_ADD(&versions->same_paths, &area));
    /* Nothing is to be inflated from an older slot, which would then have to stay as it is. */
    const struct candidate *member =
        families_member(versions->survey.pace->families, &area.content);
    if (member) {
        area.content = member->newest->entry.content;
        int is_first = id_set_add(&versions->families_listed, area.content.ref.key + area.save);
        if (is_first <= 0)
            return is_first;
    }
    return versions->others.count < OTHERS_MAX ? ARRAY_ADD(&versions->others, &area) : 0;
}

static int list_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    return ref_equal(ref, walker->entry->content.ref) ? list_area((struct versions *)walker) : 0;
}

static int list_node(struct walker *walker, struct ref ref)
{
    (void)ref;
    struct versions *versions = (struct versions *)walker;
    if (!S_ISDIR(walker->entry->mode))
        return list_area(versions);
    TRY(pace_report(versions->survey.pace, "looking for compressed saves", 0, 0));
    /* A hostile tree can repeat its nodes without end. */
    versions->nodes_listed++;
    return versions->nodes_listed <= NODES_LISTED_MAX;
}

static bool has_old_versions(const struct versions *versions, uint32_t save)
{
    for (size_t i = 0; i < versions->old.count; i++)
        if (versions->old.items[i].area.save == save)
            return true;
    return false;
}

static int order_in_families(const struct old_version *left, const struct old_version *right)
{
    if (!left->newest || !right->newest)
        return left->newest ? -1 : 1;
    if (left->newest != right->newest)
        return order_of(left->newest->order, right->newest->order);
    return order_times(right->area.mtime, left->area.mtime);
}

static int order_in_saves(const struct old_version *left, const struct old_version *right)
{
    if (left->area.save != right->area.save)
        return order_of(left->area.save, right->area.save);
    if (left->renamed != right->renamed)
        return order_of(left->renamed, right->renamed);
    return left->renamed ? 0 : order_of(left->area.path, right->area.path);
}

static int order_versions(const void *a, const void *b)
{
    const struct old_version *left = a, *right = b;
    int order = left->newest || right->newest ? order_in_families(left, right)
                                              : order_in_saves(left, right);
    if (order)
        return order;
    if (left->age != right->age)
        return order_of(left->age, right->age);
    /* A later portion is found by reading through the earlier ones, which is fast only while they
     * are not derived. */
    return order_of(right->first_chunk, left->first_chunk);
}

/* Unlike the survey, this comes to every area, even one whose bytes another has too. */
static int list_live_areas(struct versions *versions)
{
    struct survey *survey = &versions->survey;
    survey->walker.enter = list_node;
    survey->walker.leaf = list_leaf;
    for (size_t i = 0; i < roots_count(&survey->roots); i++) {
        survey->root = roots_at(&survey->roots, i);
        if (survey->root->kind == ROOT_NEXT && has_old_versions(versions, survey->root->save))
            TRY(walk_entry(&survey->walker, &survey->root->entry));
    }
    return 0;
}

static const struct content *find_at_same_path(const struct versions *versions,
                                               const struct old_version *version)
{
    if (!versions->same_paths.count)
        return NULL;
    const struct located_area *area =
        bsearch(&version->area, versions->same_paths.items, versions->same_paths.count,
                sizeof version->area, order_paths);
    return area ? &area->content : NULL;
}

static void find_successor(const struct versions *versions, struct old_version *version)
{
    if (version->newest)
        return;
    const struct content *live = find_at_same_path(versions, version);
    const struct candidate *member =
        live ? families_member(versions->survey.pace->families, live) : NULL;
    version->renamed = !live;
    version->newest = member ? member->newest : NULL;
}

int versions_find(struct versions *versions, struct pace *pace, bool first_format)
{
    versions->first_format = first_format;
    versions->survey.found = note_blob;
    TRY(survey_take(&versions->survey, pace));
    ARRAY_SORT(&versions->old, order_paths);
    TRY(list_live_areas(versions));
    ARRAY_SORT(&versions->same_paths, order_paths);
    for (size_t i = 0; i < versions->old.count; i++)
        find_successor(versions, &versions->old.items[i]);
    ARRAY_SORT(&versions->old, order_versions);
    return 0;
}

const struct content *versions_successor(const struct versions *versions,
                                         const struct old_version *version)
{
    return version->newest ? &version->newest->entry.content : find_at_same_path(versions, version);
}

/* 0 for an area of another save, and 2 for one with the same directory or name. */
static unsigned kinship(const struct located_area *area, const struct located_area *old)
{
    if (area->save != old->save)
        return 0;
    return area->directory == old->directory || area->name == old->name ? 2 : 1;
}

static int order_by_kinship(const void *a, const void *b, void *old)
{
    const struct located_area *left = a, *right = b;
    int order = order_of(kinship(right, old), kinship(left, old));
    if (order)
        return order;
    if (left->mtime.tv_sec != right->mtime.tv_sec)
        return left->mtime.tv_sec > right->mtime.tv_sec ? -1 : 1;
    return order_of(right->content.size, left->content.size);
}

void versions_rank_others(struct versions *versions, const struct old_version *version)
{
    struct located_area old = version->area;
    if (versions->others.count)
        qsort_r(versions->others.items, versions->others.count, sizeof old, order_by_kinship, &old);
}
