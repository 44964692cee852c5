/* What core/os/windows must do for the rest of core/, and no call of the library shows. */
#include "tests/library/support/check.h"

#undef KIB
#undef MIB
#include "core/base/clock.h"
#include "core/os/windows/open_files.h"

static struct disk *new_disk(void)
{
    struct disk *disk;
    CHECK(disk_make_directory(scratch("disk").text, NULL) == 0);
    CHECK(disk_open_directory(scratch("disk").text, false, &disk, NULL) == 0);
    return disk;
}

static int create(struct disk *disk, const char *name, const char *text)
{
    int file = disk->open(disk, name, DISK_CREATE);
    CHECK(file >= 0 && disk->write(disk, file, view_of_string(text), 0) == 0);
    return file;
}

static bool holds(struct disk *disk, int file, const char *text)
{
    char got[16] = "";
    return disk->read(disk, file, got, sizeof got - 1, 0) >= 0 && strcmp(got, text) == 0;
}

static int count_name(void *count, const char *name)
{
    (void)name;
    ++*(int *)count;
    return 0;
}

static bool is_any(const char *name)
{
    return name[0];
}

TEST(an_open_file_can_be_renamed_and_removed_and_its_name_used_again)
{
    struct disk *disk = new_disk();
    int old = create(disk, "a", "old"), names = 0;
    CHECK(disk->rename(disk, "a", "b") == 0 && disk->unlink(disk, "b") == 0);
    CHECK(disk->list(disk, count_name, &names) == 0 && names == 0);
    CHECK(disk->open(disk, "b", DISK_READ) == -ENOENT);
    int fresh = create(disk, "b", "fresh");
    CHECK(holds(disk, old, "old") && holds(disk, fresh, "fresh"));
    disk->close(disk, old);
    disk->close(disk, fresh);
    CHECK(disk->unlink(disk, "b") == 0 && !disk_directory_has(disk->path, is_any));
    disk->destroy(disk);
}

static void *end_scan(void *file)
{
    sleep_for(50 * MILLISECOND);
    CloseHandle(file);
    return NULL;
}

/* Holds the file for a moment and shares it with nobody, as a virus scanner may. */
static pthread_t begin_scan(struct disk *disk, const char *name)
{
    AUTO_FREE wchar_t *directory = NULL;
    AUTO_FREE wchar_t *path = NULL;
    CHECK(path_widen(disk->path, &directory) == 0 && path_join(directory, name, &path) == 0);
    int file = open_file_at(path, GENERIC_READ, 0, OPEN_EXISTING, 0);
    pthread_t thread;
    CHECK(file >= 0 && os_start_thread(&thread, end_scan, handle_of(file)) == 0);
    return thread;
}

TEST(a_file_that_a_scanner_holds_is_waited_for)
{
    struct disk *disk = new_disk();
    disk->close(disk, create(disk, "old", "old"));
    disk->close(disk, create(disk, "new", "new"));
    pthread_t scan = begin_scan(disk, "old");
    CHECK(disk->rename(disk, "new", "old") == 0);
    pthread_join(scan, NULL);

    scan = begin_scan(disk, "old");
    int file = disk->open(disk, "old", DISK_READ);
    CHECK(holds(disk, file, "new") && disk->sync(disk, file, SYNC_SPARE) == 0);
    disk->close(disk, file);
    pthread_join(scan, NULL);

    scan = begin_scan(disk, "old");
    CHECK(disk->unlink(disk, "old") == 0);
    pthread_join(scan, NULL);
    disk->destroy(disk);
}

TEST(a_path_becomes_verbatim_in_each_of_its_forms)
{
    static const struct {
        const char *given;
        const wchar_t *wanted;
    } paths[] = {{"C:/Users/x/../Zo\xc3\xab", L"\\\\?\\C:\\Users\\Zo\xeb"},
                 {"//server/share/saves", L"\\\\?\\UNC\\server\\share\\saves"},
                 {"\\\\?\\C:\\saves", L"\\\\?\\C:\\saves"}};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        AUTO_FREE wchar_t *wide = NULL;
        CHECK(path_widen(paths[i].given, &wide) == 0 && wcscmp(wide, paths[i].wanted) == 0);
    }
}

TEST(globs_match_as_on_linux)
{
    CHECK(os_glob_matches("*.log", "a.log.log", false) && !os_glob_matches("*.log", "log", false));
    CHECK(os_glob_matches("*.LOG", "a.log", true) && !os_glob_matches("*.LOG", "a.log", false));
    CHECK(os_glob_matches("r.?.[0-9]*", "r.1.2", false) && !os_glob_matches("?", "", false));
    CHECK(os_glob_matches("[!a-c]", "d", false) && !os_glob_matches("[!a-c]", "b", false));
    CHECK(os_glob_matches("[]a-]", "]", false) && os_glob_matches("[]a-]", "-", false));
    CHECK(os_glob_matches("[a", "[a", false) && !os_glob_matches("\\*", "a", false));
}

static int order_letters(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

TEST(a_sort_keeps_equal_items_in_order)
{
    char pairs[] = "c1a1b1a2c2b2a3c3b3a4d1";
    qsort(pairs, strlen(pairs) / 2, 2, order_letters);
    CHECK(strcmp(pairs, "a1a2a3a4b1b2b3c1c2c3d1") == 0);
}
