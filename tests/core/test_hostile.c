/* Stores that no tractfs would write. The weak hash lets a test choose what each blob refers to. */
#include "tests/core/support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "core/live/state.h"
#include "fs/system/plain_tree.h"

static struct entry directory_entry(struct ref tree, uint64_t descendants)
{
    return (struct entry){.id = 9,
                          .mode = S_IFDIR | 0755,
                          .content = {SHAPE_TREE, tree, 0, 0},
                          .names = 1,
                          .descendants = descendants};
}

/* A directory node in which each of the names has this entry. */
static void encode_leaf(struct bytes *node, const char *const *names, const struct entry *entry)
{
    AUTO_BYTES struct bytes value = {0};
    entry_encode(&value, entry);
    node->size = 0;
    bytes_put_fixed(node, TREE_NAMES * TREE_LEVELS, 1);
    for (; *names; names++)
        tree_item_encode(
            node, TREE_NAMES, 0,
            &(struct item){.key = view_of_string(*names), .value = bytes_view(&value)});
}

static struct ref put_leaf(struct store *store, const char *const *names, const struct entry *entry)
{
    AUTO_BYTES struct bytes node = {0};
    struct ref ref;
    encode_leaf(&node, names, entry);
    OK(blobs_put(&store->blobs, bytes_view(&node), NULL, &ref));
    return ref;
}

static void plant(struct store *store, struct entry root)
{
    CLAIM(claim, store);
    claim_tree(&claim, TOP_TREE);
    struct save *save;
    OK(top_add(store, "evil", &root, &save));
}

static int extracted_paths;

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    extracted_paths += place->level > 0;
    return remove(path);
}

/* Returns how many paths appeared, in the destination or beside it. */
static int extract_evil(struct store *store)
{
    char top[] = "/tmp/tractfs-hostile-XXXXXX", inner[64];
    assert_non_null(mkdtemp(top));
    snprintf(inner, sizeof inner, "%s/out", top);
    struct extracted done;
    AUTO_PLAIN_TREE struct plain_tree tree = plain_tree_at(inner, true);
    int error = store_extract(store, &(struct state){.save = "evil"}, &tree.writer, true, NULL,
                              ignore_damage, NULL, &done, NULL);
    assert_true(error < 0 || done.lost);
    extracted_paths = -1;
    OK(nftw(top, remove_one, 16, FTW_DEPTH | FTW_PHYS));
    return extracted_paths;
}

TEST(no_name_leads_out_of_its_directory)
{
    static const char *const names[] = {"..", ".", "../beside", "/tmp/absolute", "a/b"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        BENCH(0);
        AUTO_BYTES struct bytes listed = {0};
        plant(bench.store, directory_entry(put_leaf(bench.store, (const char *[]){names[i], NULL},
                                                    &(struct entry){.mode = S_IFREG | 0644}),
                                           1));
        FAILS(path_list(bench.store, "evil", &listed), ECORRUPT);
        assert_int_equal(extract_evil(bench.store), 0);
        assert_int_equal(count_damage(bench.store, false), 1);
    }
}

TEST(a_name_given_twice_is_refused)
{
    BENCH(0);
    plant(bench.store, directory_entry(put_leaf(bench.store, (const char *[]){"a", "a", NULL},
                                                &(struct entry){.mode = S_IFREG}),
                                       2));
    assert_int_equal(extract_evil(bench.store), 0);
}

TEST(a_directory_that_holds_itself_is_refused_at_once)
{
    BENCH(.hash = weak_hash);
    AUTO_BYTES struct bytes node = {0};
    const char *names[] = {"a", "b", NULL};
    struct entry self = directory_entry((struct ref){0}, INT64_MAX);
    encode_leaf(&node, names, &self);
    self.content.ref = weak_hash(bytes_view(&node), 0);
    assert_true(ref_equal(put_leaf(bench.store, names, &self), self.content.ref));
    plant(bench.store, self);
    FAILS(path_stat(bench.store, "evil/a", &(struct stat){0}), ECORRUPT);
    assert_int_equal(extract_evil(bench.store), 0);
    assert_int_equal(count_damage(bench.store, false), 1);
    FAILS(store_reclaim(bench.store, &(struct reclaim_options){0}, NULL, &(struct reclaimed){0},
                        NULL),
          ECORRUPT);
}

/* Each level holds the one below under each name, and claims to be only one larger. */
static struct entry make_tower(struct store *store, const char *const *names, unsigned levels)
{
    struct entry entry = {.mode = S_IFDIR | 0755};
    for (unsigned level = 1; level <= levels; level++)
        entry = directory_entry(put_leaf(store, names, &entry), level);
    return entry;
}

TEST(a_tree_that_doubles_at_each_level_is_refused_quickly)
{
    BENCH(0);
    plant(bench.store, make_tower(bench.store, (const char *[]){"a", "b", NULL}, 60));
    assert_in_range(extract_evil(bench.store), 0, 60);
    OK(count_damage(bench.store, false));
    OK(save_checkpoint(bench.store, "evil", "tall", CHECKPOINT_NAMED, &(struct name){""}, NULL));
    OK(save_remove(bench.store, &(struct state){.save = "evil"}, NULL));
    OK(path_make(bench.store, "evil", S_IFDIR | 0755, NULL));
    FAILS(save_load(bench.store, &(struct state){"evil", "tall", NULL}, true,
                    &(struct loaded){.changed = 0}, NULL),
          ECORRUPT);
}

TEST(a_tree_deeper_than_the_limit_is_refused)
{
    BENCH(0);
    plant(bench.store, make_tower(bench.store, (const char *[]){"a", NULL}, 20000));
    assert_in_range(extract_evil(bench.store), 0, DEPTH_MAX + 1);
    assert_int_equal(count_damage(bench.store, false), 1);
}

TEST(an_area_that_claims_more_than_its_chunk_gives_eio)
{
    BENCH(0);
    AUTO_BYTES struct bytes data = {0};
    struct entry area = {.mode = S_IFREG | 0644, .content = {SHAPE_CHUNK, {0, 0}, 100000, 0}};
    OK(blobs_put(&bench.store->blobs, view_of_string("short"), NULL, &area.content.ref));
    plant(bench.store,
          directory_entry(put_leaf(bench.store, (const char *[]){"a", NULL}, &area), 1));
    FAILS(path_read(bench.store, "evil/a", &data), ECORRUPT);
    assert_int_equal(count_damage(bench.store, false), 1);
}

TEST(a_delta_that_is_its_own_base_gives_eio)
{
    BENCH(0);
    AUTO_BYTES struct bytes bases = {0}, members = {0}, encoded = {0};
    struct listed_blob listed = {.member = {.key = 77, .size = 100}, .has_bases = true};
    for (int i = 0; i < 100; i++)
        bytes_put_fixed(&bases, 77, 8);
    member_encode(&members, CODEC_LZ4, &listed.member);
    OK(record_encode(&encoded, &(struct record){.type = CODEC_LZ4,
                                                .bases = bytes_view(&bases),
                                                .members = bytes_view(&members)}));
    OK(packs_append(&bench.store->packs, encoded.data, listed.length = encoded.size,
                    &listed.place));
    OK(blobs_adopt(&bench.store->blobs, &listed));
    FAILS(blobs_fetch(&bench.store->blobs, 77, &(struct blob){0}), ECORRUPT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_name_leads_out_of_its_directory),
        cmocka_unit_test(a_name_given_twice_is_refused),
        cmocka_unit_test(a_directory_that_holds_itself_is_refused_at_once),
        cmocka_unit_test(a_tree_that_doubles_at_each_level_is_refused_quickly),
        cmocka_unit_test(a_tree_deeper_than_the_limit_is_refused),
        cmocka_unit_test(an_area_that_claims_more_than_its_chunk_gives_eio),
        cmocka_unit_test(a_delta_that_is_its_own_base_gives_eio)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
