/* The ceiling for reads: only the newest bytes, mapped, and neither compressed nor checked. */
#include <lmdb.h>

#include "scripts/bench/engine/rival.h"

#define MAP_BYTES ((size_t)16 << 30)

static MDB_env *environment;
static MDB_txn *transaction;
static MDB_dbi table;

static void check(int code)
{
    if (code)
        errx(1, "%s", mdb_strerror(code));
}

static void begin(void)
{
    check(mdb_txn_begin(environment, NULL, 0, &transaction));
    check(mdb_dbi_open(transaction, NULL, 0, &table));
}

static void open_environment(void)
{
    check(mdb_env_create(&environment));
    check(mdb_env_set_mapsize(environment, MAP_BYTES));
    check(mdb_env_open(environment, ".", 0, 0644));
    begin();
}

static void put(const char *area, const uint8_t *bytes, size_t size)
{
    MDB_val key = {strlen(area), (void *)area}, value = {size, (void *)bytes};
    check(mdb_put(transaction, table, &key, &value, 0));
}

static void save(unsigned slot)
{
    (void)slot;
    check(mdb_txn_commit(transaction));
    begin();
}

static void read_area(const char *area, uint8_t *bytes, size_t size)
{
    MDB_val key = {strlen(area), (void *)area}, value;
    check(mdb_get(transaction, table, &key, &value));
    memcpy(bytes, value.mv_data, size);
}

static void close_environment(void)
{
    mdb_txn_abort(transaction);
    mdb_env_close(environment);
}

const struct rival lmdb_newest = {.name = "lmdb",
                                  .open = open_environment,
                                  .put = put,
                                  .save = save,
                                  .read = read_area,
                                  .close = close_environment};
