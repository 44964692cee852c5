#include "core/shrink/inflation/survey.h"

#include <string.h>
#include <sys/stat.h>

#include "core/blobs/group.h"
#include "core/index/walk.h"
#include "core/live/parts.h"
#include "core/live/roots.h"

/* A smaller area cannot gain what its records would cost. */
#define AREA_MIN 200
#define PORTION_SIZE (16 * MIB)
/* These bound the survey's memory. What is past them stays as it is. */
#define CHUNKS_MAX (512 * KIB)
#define VERSIONS_MAX (128 * KIB)
#define NODES_LISTED_MAX (256 * KIB)
#define OTHERS_MAX (64 * KIB)

struct surveyor {
    struct walker walker;
    struct survey *survey;
    struct pace *pace;
    const struct root *root;
    bool live, first_format;
    uint32_t age, nodes_listed;
};

void survey_free(struct survey *survey)
{
    marks_free(&survey->marks);
    bytes_free(&survey->chunks);
    bytes_free(&survey->versions);
    bytes_free(&survey->same_paths);
    bytes_free(&survey->others);
    bytes_free(&survey->slow);
}

static size_t version_count(const struct survey *survey)
{
    return BYTES_COUNT(&survey->versions, struct old_version);
}

static struct old_version *version_at(const struct survey *survey, size_t index)
{
    return BYTES_ITEMS(&survey->versions, struct old_version) + index;
}

static bool is_worthy_area(const struct entry *entry)
{
    return S_ISREG(entry->mode) && entry->content.size >= AREA_MIN;
}

static struct located_area locate(const struct surveyor *surveyor)
{
    const struct entry *entry = surveyor->walker.entry;
    struct view path = bytes_view(&surveyor->walker.path);
    const uint8_t *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    size_t name_at = slash ? slash + 1 - path.data : 0;
    uint32_t save = surveyor->root->save;
    return (struct located_area){
        .content = entry->content,
        .save = save,
        .path = hash_short(path, save),
        .directory = hash_short((struct view){path.data, name_at}, 0),
        .name = hash_short((struct view){path.data + name_at, path.size - name_at}, 0),
        .mtime = entry->mtime.tv_sec};
}

static bool is_unexamined(struct surveyor *surveyor, const struct slot *slot)
{
    if (slot->flags & SLOT_PENDING || slot->type & RECORD_NODES || record_is_inflated(slot->type))
        return false;
    if (!group_is_history(slot->type, slot->cost))
        return true;
    bool of_first_format = !(slot->cost & GROUP_HAS_ROLE);
    return surveyor->pace->thorough || (of_first_format && surveyor->first_format);
}

static int add_chunk(struct surveyor *surveyor, struct old_chunk chunk)
{
    struct survey *survey = surveyor->survey;
    size_t count = version_count(survey);
    size_t chunks = BYTES_COUNT(&survey->chunks, struct old_chunk);
    if (chunks == CHUNKS_MAX || count == VERSIONS_MAX)
        return 0;
    struct old_version fresh = {locate(surveyor), surveyor->age, .first_chunk = chunks};
    struct old_version *version = count ? version_at(survey, count - 1) : NULL;
    bool same = version && version->age == fresh.age && version->area.path == fresh.area.path;
    if (!same || version->size >= PORTION_SIZE) {
        fresh.portion = same ? version->portion + 1 : 0;
        bytes_put(&survey->versions, &fresh, sizeof fresh);
        TRY(bytes_status(&survey->versions));
        version = version_at(survey, count);
    }
    version->chunk_count++;
    version->size += chunk.size;
    bytes_put(&survey->chunks, &chunk, sizeof chunk);
    return bytes_status(&survey->chunks);
}

static int survey_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    struct surveyor *surveyor = (struct surveyor *)walker;
    int before =
        marks_add(&surveyor->survey->marks, ref.key, MARK_SEEN | (surveyor->live ? MARK_LIVE : 0));
    TRY(before);
    struct slot slot;
    if (before || !blobs_find(walker->blobs, ref.key, &slot))
        return 0;
    if (surveyor->live && slot_is_derived(&slot)) {
        bytes_put_fixed(&surveyor->survey->slow, ref.key, 8);
        return bytes_status(&surveyor->survey->slow);
    }
    if (surveyor->live || !is_worthy_area(walker->entry) || slot.size != needed ||
        !is_unexamined(surveyor, &slot))
        return 0;
    return add_chunk(surveyor, (struct old_chunk){ref.key, walker->position, slot.size});
}

static int survey_node(struct walker *walker, struct ref ref)
{
    struct surveyor *surveyor = (struct surveyor *)walker;
    int before = marks_add(&surveyor->survey->marks, ref.key, MARK_SEEN | MARK_WALKED);
    TRY(before);
    TRY(pace_report(surveyor->pace, "looking for compressed saves", 0, 0));
    return !(before & MARK_WALKED);
}

static int walk_root(struct surveyor *surveyor, const struct root *root)
{
    surveyor->root = root;
    surveyor->age++;
    int error = walk_entry(&surveyor->walker, &root->entry);
    return unless_damage(error);
}

static int order_paths(const void *a, const void *b)
{
    return order_of(((const struct located_area *)a)->path, ((const struct located_area *)b)->path);
}

/* Both lists' items start with a struct located_area. */
static void *find_path(const struct bytes *items, size_t item_size, const struct located_area *area)
{
    if (!items->size)
        return NULL;
    return bsearch(area, items->data, items->size / item_size, item_size, order_paths);
}

/* The versions are in the order of their paths. */
static int list_area(struct surveyor *surveyor)
{
    struct survey *survey = surveyor->survey;
    if (!is_worthy_area(surveyor->walker.entry))
        return 0;
    struct located_area area = locate(surveyor);
    if (find_path(&survey->versions, sizeof(struct old_version), &area))
        bytes_put(&survey->same_paths, &area, sizeof area);
    if (BYTES_COUNT(&survey->others, struct located_area) < OTHERS_MAX)
        bytes_put(&survey->others, &area, sizeof area);
    TRY(bytes_status(&survey->same_paths));
    return bytes_status(&survey->others);
}

static int list_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    return ref_equal(ref, walker->entry->content.ref) ? list_area((struct surveyor *)walker) : 0;
}

static int list_node(struct walker *walker, struct ref ref)
{
    (void)ref;
    struct surveyor *surveyor = (struct surveyor *)walker;
    if (!S_ISDIR(walker->entry->mode))
        return list_area(surveyor);
    TRY(pace_report(surveyor->pace, "looking for compressed saves", 0, 0));
    /* A hostile tree can repeat its nodes without end. */
    surveyor->nodes_listed++;
    return surveyor->nodes_listed <= NODES_LISTED_MAX;
}

static bool has_versions(const struct survey *survey, uint32_t save)
{
    for (size_t i = 0; i < version_count(survey); i++)
        if (version_at(survey, i)->area.save == save)
            return true;
    return false;
}

static int order_versions(const void *a, const void *b)
{
    const struct old_version *left = a, *right = b;
    if (left->area.save != right->area.save)
        return order_of(left->area.save, right->area.save);
    if (left->renamed != right->renamed)
        return order_of(left->renamed, right->renamed);
    if (!left->renamed && left->area.path != right->area.path)
        return order_of(left->area.path, right->area.path);
    if (left->age != right->age)
        return order_of(left->age, right->age);
    /* A later portion is found by reading through the earlier ones, which is fast only while they
     * are not derived. */
    return order_of(right->first_chunk, left->first_chunk);
}

static int find_successors(struct surveyor *surveyor, const struct roots *roots)
{
    struct survey *survey = surveyor->survey;
    bytes_sort(&survey->versions, sizeof(struct old_version), order_paths);
    surveyor->walker.enter = list_node;
    surveyor->walker.leaf = list_leaf;
    for (size_t i = 0; i < roots_count(roots); i++) {
        const struct root *root = roots_at(roots, i);
        if (root->kind != ROOT_NEXT || !has_versions(survey, root->save))
            continue;
        TRY(walk_root(surveyor, root));
    }
    bytes_sort(&survey->same_paths, sizeof(struct located_area), order_paths);
    for (size_t i = 0; i < version_count(survey); i++)
        version_at(survey, i)->renamed = !survey_successor(survey, version_at(survey, i));
    bytes_sort(&survey->versions, sizeof(struct old_version), order_versions);
    return 0;
}

int survey_take(struct survey *survey, struct pace *pace, bool first_format)
{
    struct blobs *blobs = store_blobs(pace->store);
    AUTO_ROOTS struct roots roots = {0};
    TRY(roots_take(pace->store, &roots));
    TRY(blobs_drain(blobs));
    survey->marks.blobs = blobs;
    struct surveyor surveyor = {.walker = {.blobs = blobs,
                                           .enter = survey_node,
                                           .leaf = survey_leaf,
                                           .hurt = walk_past_damage},
                                .survey = survey,
                                .pace = pace,
                                .live = true,
                                .first_format = first_format};
    for (size_t i = 0; i < roots_count(&roots); i++)
        if (roots_at(&roots, i)->kind == ROOT_NEXT)
            TRY(walk_root(&surveyor, roots_at(&roots, i)));
    surveyor.live = false;
    for (size_t i = roots_count(&roots); i--;)
        if (roots_at(&roots, i)->kind == ROOT_CHECKPOINT)
            TRY(walk_root(&surveyor, roots_at(&roots, i)));
    return find_successors(&surveyor, &roots);
}

const struct located_area *survey_successor(const struct survey *survey,
                                            const struct old_version *version)
{
    return find_path(&survey->same_paths, sizeof(struct located_area), &version->area);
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
    if (left->mtime != right->mtime)
        return left->mtime > right->mtime ? -1 : 1;
    return order_of(right->content.size, left->content.size);
}

void survey_rank_others(struct survey *survey, const struct old_version *version)
{
    struct located_area old = version->area;
    if (survey->others.size)
        qsort_r(survey->others.data, BYTES_COUNT(&survey->others, struct located_area), sizeof old,
                order_by_kinship, &old);
}
