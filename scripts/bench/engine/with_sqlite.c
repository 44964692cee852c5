/* A table of versions, each under zstd, with one transaction and one sync for each save. A slot is
 * the newest version of each area up to its number, so loading one costs nothing by itself. */
#include <sqlite3.h>
#include <zstd.h>

#include "scripts/bench/engine/rival.h"

#define PACKED_MAX (16 << 20)

static sqlite3 *database;
static sqlite3_stmt *inserting, *selecting;
static ZSTD_CCtx *packer;
static ZSTD_DCtx *unpacker;
static uint8_t packed[PACKED_MAX];
static int64_t slot_in_making, loaded_slot;

static void expect(int code, int wanted)
{
    if (code != wanted)
        errx(1, "%s", sqlite3_errmsg(database));
}

static void execute(const char *statements)
{
    expect(sqlite3_exec(database, statements, NULL, NULL, NULL), SQLITE_OK);
}

static sqlite3_stmt *prepare(const char *text)
{
    sqlite3_stmt *statement;
    expect(sqlite3_prepare_v2(database, text, -1, &statement, NULL), SQLITE_OK);
    return statement;
}

/* It has the store to itself and 64 MiB of cache, as the library does. */
static void open_database(void)
{
    expect(sqlite3_open("saves.db", &database), SQLITE_OK);
    execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "PRAGMA cache_size = -65536;"
            "CREATE TABLE IF NOT EXISTS versions (area TEXT, slot INTEGER, bytes BLOB,"
            " PRIMARY KEY (area, slot))");
    inserting = prepare("INSERT INTO versions VALUES (?, ?, ?)");
    selecting = prepare("SELECT bytes FROM versions WHERE area = ? AND slot <= ?"
                        " ORDER BY slot DESC LIMIT 1");
    packer = ZSTD_createCCtx();
    unpacker = ZSTD_createDCtx();
    loaded_slot = INT64_MAX;
}

static size_t unless_error(size_t result)
{
    if (ZSTD_isError(result))
        errx(1, "%s", ZSTD_getErrorName(result));
    return result;
}

static void put(const char *area, const uint8_t *bytes, size_t size)
{
    if (sqlite3_get_autocommit(database))
        execute("BEGIN");
    size_t length = unless_error(
        ZSTD_compressCCtx(packer, packed, sizeof packed, bytes, size, ZSTD_CLEVEL_DEFAULT));
    sqlite3_bind_text(inserting, 1, area, -1, SQLITE_STATIC);
    sqlite3_bind_int64(inserting, 2, slot_in_making);
    sqlite3_bind_blob64(inserting, 3, packed, length, SQLITE_STATIC);
    expect(sqlite3_step(inserting), SQLITE_DONE);
    sqlite3_reset(inserting);
}

static void save(unsigned slot)
{
    execute("COMMIT");
    slot_in_making = slot + 1;
}

static void load(unsigned slot)
{
    loaded_slot = slot;
}

static void read_area(const char *area, uint8_t *bytes, size_t size)
{
    sqlite3_bind_text(selecting, 1, area, -1, SQLITE_STATIC);
    sqlite3_bind_int64(selecting, 2, loaded_slot);
    expect(sqlite3_step(selecting), SQLITE_ROW);
    const void *stored = sqlite3_column_blob(selecting, 0);
    unless_error(
        ZSTD_decompressDCtx(unpacker, bytes, size, stored, sqlite3_column_bytes(selecting, 0)));
    sqlite3_reset(selecting);
}

static void close_database(void)
{
    sqlite3_finalize(inserting);
    sqlite3_finalize(selecting);
    expect(sqlite3_close(database), SQLITE_OK);
    ZSTD_freeCCtx(packer);
    ZSTD_freeDCtx(unpacker);
}

const struct rival sqlite_versions = {.name = "sqlite",
                                      .open = open_database,
                                      .put = put,
                                      .save = save,
                                      .load = load,
                                      .read = read_area,
                                      .close = close_database};
