/* The library's interface as it was released. Games that were built against it, and bindings that
 * spell it out in other languages, must go on working with libtractfs.so.1.
 *
 * So only add lines here. tests/mount/test_library_interface.py checks that none is missing. */
#include "tests/library/support/check.h"

#define HAS_TYPE(expression, ...) _Generic((expression), __VA_ARGS__ : true, default : false)

/* Keeping its address makes the linker look for it, in the DLL too. */
static void (*volatile linked)(void);
#define FUNCTION(name, result, ...)                                                                \
    (linked = (void (*)(void))(name), CHECK(HAS_TYPE(&(name), result(*)(__VA_ARGS__))))

/* The offset is for 64-bit systems. With the types it fixes the layout on others too. */
#define FIELD(structure, name, offset, ...)                                                        \
    CHECK(HAS_TYPE((structure){0}.name, __VA_ARGS__) &&                                            \
          (sizeof(void *) != 8 || offsetof(structure, name) == (offset)))

TEST(the_functions_have_their_released_names_and_types)
{
    FUNCTION(tractfs_message, const char *, void);
    FUNCTION(tractfs_version, const char *, void);
    FUNCTION(tractfs_free, void, void *);
    FUNCTION(tractfs_list_count, size_t, const tractfs_list *);
    FUNCTION(tractfs_list_item, const tractfs_item *, const tractfs_list *, size_t);
    FUNCTION(tractfs_open, int, const char *, const tractfs_options *, tractfs_store **);
    FUNCTION(tractfs_close, int, tractfs_store *);
    FUNCTION(tractfs_upkeep, int, tractfs_store *, uint32_t);
    FUNCTION(tractfs_open_game, int, tractfs_store *, const char *, tractfs_game **);
    FUNCTION(tractfs_list_games, int, tractfs_store *, tractfs_list **);
    FUNCTION(tractfs_new_game, int, tractfs_game *, tractfs_game *, const char *);
    FUNCTION(tractfs_fork, int, tractfs_game *, const char *, tractfs_game *);
    FUNCTION(tractfs_rename_game, int, tractfs_game *, tractfs_game *);
    FUNCTION(tractfs_delete_game, int, tractfs_game *);
    FUNCTION(tractfs_put, int, tractfs_game *, const char *, const void *, size_t);
    FUNCTION(tractfs_epoch, uint64_t, tractfs_game *);
    FUNCTION(tractfs_put_in, int, tractfs_game *, uint64_t, const char *, const void *, size_t);
    FUNCTION(tractfs_get, int, tractfs_game *, const char *, void **, size_t *);
    FUNCTION(tractfs_read, int, tractfs_game *, const char *, uint64_t, void *, size_t, size_t *);
    FUNCTION(tractfs_stat, int, tractfs_game *, const char *, uint64_t *, uint64_t *);
    FUNCTION(tractfs_remove, int, tractfs_game *, const char *);
    FUNCTION(tractfs_list_areas, int, tractfs_game *, const char *, tractfs_list **);
    FUNCTION(tractfs_save, int, tractfs_game *, const char *, const tractfs_slot_info *);
    FUNCTION(tractfs_save_async, int, tractfs_game *, const char *, const tractfs_slot_info *,
             uint64_t *);
    FUNCTION(tractfs_wait, int, tractfs_game *, uint64_t, uint32_t);
    FUNCTION(tractfs_load, int, tractfs_game *, const char *);
    FUNCTION(tractfs_discard, int, tractfs_game *);
    FUNCTION(tractfs_list_slots, int, tractfs_game *, tractfs_list **);
    FUNCTION(tractfs_slot_picture, int, tractfs_game *, const char *, void **, size_t *);
    FUNCTION(tractfs_slot_extra, int, tractfs_game *, const char *, void **, size_t *);
    FUNCTION(tractfs_rename_slot, int, tractfs_game *, const char *, const char *);
    FUNCTION(tractfs_delete_slot, int, tractfs_game *, const char *);
    FUNCTION(tractfs_set_streaming, int, tractfs_game *, const tractfs_streaming *);
    FUNCTION(tractfs_stream, int, tractfs_game *, const char *, uint32_t);
    FUNCTION(tractfs_set_neighbours, int, tractfs_game *, const char *, const char *);
    FUNCTION(tractfs_interest, int, tractfs_game *, const char *, double *, double *, double *);
    FUNCTION(tractfs_export, int, tractfs_game *, const char *, const char *);
    FUNCTION(tractfs_import, int, tractfs_game *, const char *, const char *);
    FUNCTION(tractfs_sync, int, tractfs_store *, const tractfs_cloud *, tractfs_list **);
    FUNCTION(tractfs_resolve, int, tractfs_game *, int);
}

TEST(the_constants_have_their_released_values)
{
    CHECK(TRACTFS_OK == 0);
    CHECK(TRACTFS_NOT_FOUND == 1);
    CHECK(TRACTFS_EXISTS == 2);
    CHECK(TRACTFS_INVALID == 3);
    CHECK(TRACTFS_FULL == 4);
    CHECK(TRACTFS_BUSY == 5);
    CHECK(TRACTFS_DAMAGED == 6);
    CHECK(TRACTFS_IO == 7);
    CHECK(TRACTFS_NO_MEMORY == 8);
    CHECK(TRACTFS_READ_ONLY == 9);
    CHECK(TRACTFS_TOO_NEW == 10);
    CHECK(TRACTFS_STALE == 11);
    CHECK(TRACTFS_PENDING == 12);
    CHECK(TRACTFS_OVER_QUOTA == 13);
    CHECK(TRACTFS_IS_PREV == 1);
    CHECK(TRACTFS_IS_IN_RING == 2);
    CHECK(TRACTFS_HAS_PICTURE == 4);
    CHECK(TRACTFS_IS_DAMAGED == 8);
    CHECK(TRACTFS_FILE_READ == 0);
    CHECK(TRACTFS_FILE_UPDATE == 1);
    CHECK(TRACTFS_FILE_CREATE == 2);
    CHECK(TRACTFS_OPEN_READ_ONLY == 1);
    CHECK(TRACTFS_OPEN_EXISTING == 2);
    CHECK(TRACTFS_UPKEEP_BY_CALLS == 4);
    CHECK(TRACTFS_NO_UNDELETE == 8);
    CHECK(TRACTFS_STREAM_MISSING == 1);
    CHECK(TRACTFS_KEEP_HERE == 1);
    CHECK(TRACTFS_KEEP_THERE == 2);
    CHECK(TRACTFS_FOREVER == 0xffffffff);
    CHECK(strcmp(TRACTFS_QUICKSAVE, "Quicksave") == 0);
}

TEST(the_fields_have_their_released_offsets_and_types)
{
    FIELD(tractfs_item, name, 0, const char *);
    FIELD(tractfs_item, title, 8, const char *);
    FIELD(tractfs_item, size, 16, uint64_t);
    FIELD(tractfs_item, version, 24, uint64_t);
    FIELD(tractfs_item, time, 32, int64_t);
    FIELD(tractfs_item, play_time, 40, uint64_t);
    FIELD(tractfs_item, flags, 48, uint64_t);

    FIELD(tractfs_storage, struct_size, 0, size_t);
    FIELD(tractfs_storage, context, 8, void *);
    FIELD(tractfs_storage, open, 16, int (*)(void *, const char *, int, int *));
    FIELD(tractfs_storage, close, 24, void (*)(void *, int));
    FIELD(tractfs_storage, read, 32, int (*)(void *, int, uint64_t, void *, size_t, size_t *));
    FIELD(tractfs_storage, write, 40, int (*)(void *, int, uint64_t, const void *, size_t));
    FIELD(tractfs_storage, size, 48, int (*)(void *, int, uint64_t *));
    FIELD(tractfs_storage, truncate, 56, int (*)(void *, int, uint64_t));
    FIELD(tractfs_storage, sync, 64, int (*)(void *, int));
    FIELD(tractfs_storage, sync_names, 72, int (*)(void *));
    FIELD(tractfs_storage, rename, 80, int (*)(void *, const char *, const char *));
    FIELD(tractfs_storage, remove, 88, int (*)(void *, const char *));
    FIELD(tractfs_storage, list, 96, int (*)(void *, int (*)(void *, const char *), void *));
    FIELD(tractfs_storage, space, 104, int (*)(void *, uint64_t *, uint64_t *));

    FIELD(tractfs_options, struct_size, 0, size_t);
    FIELD(tractfs_options, flags, 8, uint64_t);
    FIELD(tractfs_options, cache_size, 16, uint64_t);
    FIELD(tractfs_options, storage, 24, const tractfs_storage *);
    FIELD(tractfs_options, warn, 32, void (*)(void *, const char *));
    FIELD(tractfs_options, warn_context, 40, void *);

    FIELD(tractfs_slot_info, struct_size, 0, size_t);
    FIELD(tractfs_slot_info, title, 8, const char *);
    FIELD(tractfs_slot_info, play_time, 16, uint64_t);
    FIELD(tractfs_slot_info, picture, 24, const void *);
    FIELD(tractfs_slot_info, picture_size, 32, size_t);
    FIELD(tractfs_slot_info, extra, 40, const void *);
    FIELD(tractfs_slot_info, extra_size, 48, size_t);
    FIELD(tractfs_slot_info, ring, 56, uint64_t);

    FIELD(tractfs_streaming, struct_size, 0, size_t);
    FIELD(tractfs_streaming, context, 8, void *);
    FIELD(tractfs_streaming, load, 16, void (*)(void *, const char *, const void *, size_t));
    FIELD(tractfs_streaming, evict, 24, void (*)(void *, const char *, int));
    FIELD(tractfs_streaming, flags, 32, uint64_t);
    FIELD(tractfs_streaming, capacity, 40, uint64_t);
    FIELD(tractfs_streaming, linger, 48, double);

    FIELD(tractfs_cloud, struct_size, 0, size_t);
    FIELD(tractfs_cloud, directory, 8, const char *);
    FIELD(tractfs_cloud, machine, 16, const char *);
    FIELD(tractfs_cloud, max_bytes, 24, uint64_t);
    FIELD(tractfs_cloud, max_files, 32, uint64_t);
}
