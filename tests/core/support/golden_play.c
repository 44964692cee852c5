/* The story that made the golden store and remote of format 2. Its saves are:
 *
 *     world    from the store of format 1; loaded, forked and given settings
 *     packed   compressed files of every kind, whose history is inflated
 *     lost     the history of a compressed file that was deleted
 *     diary    text, compacted thoroughly
 *     sequel   text, compacted quickly
 *     quest    tracked, with a write-out unfinished, and a checkpoint from a clock that was behind
 *     Voyage   adopted
 *     duel     changed on two machines, so that there is a copy
 *     capped   larger than its max-size
 *     gone     pushed, removed, and retired by a prune that was cut short
 *
 * What only fs/ writes is set here as it wrote it; tests/mount/test_golden_store.py has it read. */
#include "tests/core/support/golden.h"

#include <fcntl.h>
#include <stdio.h>

#include "core/blobs/relocate.h"
#include "core/live/live.h"
#include "core/live/parts.h"
#include "core/saves/disposal.h"
#include "core/tracking.h"
#include "core/transfer/remote.h"
#include "tests/core/support/chance.h"
#include "tests/core/support/packed_saves.h"
#include "tests/core/support/paths.h"
#include "tests/core/support/sim_remote.h"
#include "tests/core/support/streams.h"

#define VERSIONS 3
/* Nothing can be made there, so a daemon that mounts this store pushes nowhere. */
#define REMOTE_ADDRESS "/dev/null/backup"
#define STATE(save, checkpoint) (&(struct state){(save), (checkpoint), NULL})

struct machine {
    const char *name;
    struct sim_disk *disk, *remote;
    struct fake_clock clock;
    struct store *store;
};

static void machine_close(struct machine *machine)
{
    if (machine->store)
        store_close(TAKE(machine->store), NULL);
}

/* The clock moves while the store is closed. */
static int restart(struct machine *machine, int64_t step)
{
    if (machine->store)
        TRY(store_close(TAKE(machine->store), NULL));
    machine->clock.now += step;
    struct store_options options = {
        .clock = &machine->clock.clock, .quiet = STORE_DEFAULT_QUIET, .pack_limit = 64 * KIB};
    return store_open_on(&machine->disk->disk, &options, &machine->store, NULL);
}

static int write_text(struct machine *machine, const char *path, const char *text)
{
    machine->clock.now += MINUTE;
    return path_write(machine->store, path, view_of_string(text));
}

static int make_directory(struct machine *machine, const char *path)
{
    return path_make(machine->store, path, S_IFDIR | 0755, NULL);
}

static int set_text(struct machine *machine, const char *save, const char *key, const char *text)
{
    return property_set(machine->store, save, key, view_of_string(text), NULL);
}

static int checkpoint(struct machine *machine, const char *save, const char *name)
{
    machine->clock.now += MINUTE;
    if (name)
        return save_checkpoint_over(machine->store, save, name, NULL);
    return save_checkpoint(machine->store, save, NULL, CHECKPOINT_AUTOMATIC, &(struct name){""},
                           NULL);
}

static int load(struct machine *machine, const struct state *state)
{
    return save_load(machine->store, state, 0, &(struct loaded){.changed = 0}, NULL);
}

static int exchange(struct machine *machine, enum transfer_kind kind, const char *save)
{
    TRANSFER(run, .remote = machine->remote, .machine = machine->name, .save = save);
    machine->clock.now += MINUTE;
    TRY(sim_transfer_run(&run, machine->store, kind));
    for (size_t i = 0; i < run.last.outcomes.count; i++)
        TRY(transfer_note_sent(machine->store, REMOTE_ADDRESS,
                               &run.last.outcomes.items[i].fingerprint, 1));
    return 0;
}

/* A stream of two segments, so that the second has a window and starts inside a byte. */
static int write_long_stream(struct machine *machine, unsigned version)
{
    AUTO_BYTES struct bytes plain = {0};
    AUTO_BYTES struct bytes packed = {0};
    if (!bytes_extend(&plain, 1400 * KIB))
        return -ENOMEM;
    for (size_t at = 0; at < plain.size; at += 64)
        fill_text(plain.data + at, 64, at / (8 * KIB));
    fill_noise(plain.data + 100, 10 + version, version);
    fill_noise(plain.data + 1350 * KIB, 10, version);
    put_deflated(&packed, bytes_view(&plain), (struct zlib_settings){6, 15, .memory_level = 3});
    return path_write(machine->store, "packed/long", bytes_view(&packed));
}

/* It is deleted in the end, so that its history has no live base. */
static int write_lost_stream(struct machine *machine, unsigned version)
{
    AUTO_BYTES struct bytes plain = {0};
    AUTO_BYTES struct bytes packed = {0};
    if (version == VERSIONS - 1)
        return path_remove(machine->store, "lost/stream", false);
    put_plain(&plain, PLAIN_TEXT, 36 * KIB, 99);
    fill_noise(plain.data + 100, 10, version);
    put_deflated(&packed, bytes_view(&plain), ZLIB_USUAL);
    return path_write(machine->store, "lost/stream", bytes_view(&packed));
}

static int play_packed_saves(struct machine *machine)
{
    TRY(make_directory(machine, "packed"));
    TRY(make_directory(machine, "lost"));
    for (unsigned version = 0; version < VERSIONS; version++) {
        char name[32];
        for (enum packing packing = 0; packing < PACKINGS; packing++) {
            AUTO_BYTES struct bytes save = {0};
            put_packed_save(&save, (struct packed_game){packing, 36 * KIB}, version);
            snprintf(name, sizeof name, "packed/kind-%d", packing);
            TRY(path_write(machine->store, name, bytes_view(&save)));
        }
        TRY(write_long_stream(machine, version));
        snprintf(name, sizeof name, "v%u", version);
        TRY(checkpoint(machine, "packed", name));
        TRY(write_lost_stream(machine, version));
        TRY(checkpoint(machine, "lost", name));
    }
    return 0;
}

static int play_diary(struct machine *machine, const char *save, unsigned seed)
{
    TRY(make_directory(machine, save));
    for (unsigned turn = 0; turn < VERSIONS; turn++) {
        uint8_t text[6 * KIB];
        char path[32];
        fill_text(text, sizeof text, seed);
        fill_noise(text + turn * KIB, 20, turn);
        snprintf(path, sizeof path, "%s/text", save);
        TRY(path_write(machine->store, path, (struct view){text, sizeof text}));
        TRY(checkpoint(machine, save, NULL));
    }
    return 0;
}

/* Leaves groups of history and of the newest state, from both kinds of compaction. */
static int shrink(struct machine *machine)
{
    struct reclaimed reclaimed;
    TRY(play_packed_saves(machine));
    TRY(play_diary(machine, "diary", 20));
    TRY(store_reclaim(machine->store, &(struct reclaim_options){.compact = true}, NULL, &reclaimed,
                      NULL));
    TRY(play_diary(machine, "sequel", 21));
    TRY(store_reclaim(machine->store, &(struct reclaim_options){0}, NULL, &reclaimed, NULL));
    /* The first store's history is too small to be searched, which would set this. */
    return set_text(machine, NULL, "inflated-first-format", "1");
}

/* The format allows a group in any codec, whichever compaction happens to choose. */
static int write_lz4_group(struct machine *machine)
{
    static const char *const texts[] = {"over the hills and far away, and far away\n",
                                        "over the hills and back again, and back again\n"};
    AUTO(compressor_free) struct compressor compressor = {0};
    AUTO_BYTES struct bytes data = {0};
    AUTO_BYTES struct bytes members = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct view text = view_of_string(texts[i]);
        char path[32];
        snprintf(path, sizeof path, "diary/verse-%zu", i);
        TRY(path_write(machine->store, path, text));
        bytes_put(&data, text.data, text.size);
        member_encode(&members, 0,
                      &(struct member){.key = hash_blob(text, 0).key, .size = text.size});
    }
    TRY(checkpoint(machine, "diary", "verses"));

    AUTO_BYTES struct bytes payload = {0};
    AUTO_BYTES struct bytes encoded = {0};
    TRY(codec_lz4(&compressor, (struct view){0}, bytes_view(&data), data.size, &payload));
    TRY(record_encode(&encoded, &(struct record){.type = RECORD_COMPACT | CODEC_LZ4,
                                                 .cost = GROUP_HAS_ROLE,
                                                 .members = bytes_view(&members),
                                                 .payload = bytes_view(&payload)}));
    return blobs_append_record(store_blobs(machine->store), &encoded);
}

static int append_to_log(struct machine *machine, const char *path)
{
    struct handle *log;
    TRY(path_open(machine->store, path, O_WRONLY | O_CREAT | O_APPEND, &log));
    struct view line = view_of_string("still running\n");
    int error = 0;
    for (size_t i = 0; i < 8 && error >= 0; i++) {
        machine->clock.now += SECOND;
        error = area_write(machine->store, log, line, i * line.size);
    }
    area_release(machine->store, log);
    return error < 0 ? error : 0;
}

static int make_place(struct machine *machine, const char *path, struct view globs)
{
    struct found found;
    TRY(make_directory(machine, path));
    TRY(node_resolve(machine->store, path, &found));
    int error =
        node_set_xattr(machine->store, found.node, "user.tracked.place", view_of_string("1"), 0);
    if (!error && globs.size)
        error = node_set_xattr(machine->store, found.node, "user.tracked.partial", globs, 0);
    node_forget(machine->store, found.node, 1);
    return error;
}

static int play_quest(struct machine *machine)
{
    static const uint8_t globs[] = "keys.ini";
    TRY(make_directory(machine, "quest"));
    TRY(set_text(machine, "quest", "tracked", "0123456789abcdef0123456789abcdef"));
    TRY(set_text(machine, "quest", "identity", "2627a5f8fb4c3933c088eff77eee6f8d"));
    TRY(set_text(machine, "quest", "origin",
                 "{\"title\":\"Quest\",\"steam_id\":null,"
                 "\"paths\":[\"<xdgConfig>/Quest/keys.ini\",\"<xdgData>/Quest\"]}"));
    TRY(make_place(machine, "quest/xdgconfig-quest", (struct view){globs, sizeof globs}));
    TRY(make_place(machine, "quest/xdgdata-quest", (struct view){0}));
    TRY(write_text(machine, "quest/xdgconfig-quest/keys.ini", "jump=space\n"));
    TRY(append_to_log(machine, "quest/xdgdata-quest/game.log"));
    TRY(write_text(machine, "quest/xdgdata-quest/slot", "at the gate\n"));
    TRY(checkpoint(machine, "quest", "gate"));

    TRY(restart(machine, -3 * HOUR));
    TRY(write_text(machine, "quest/xdgdata-quest/slot", "in the keep\n"));
    TRY(checkpoint(machine, "quest", "keep"));
    TRY(restart(machine, 4 * HOUR));
    TRY(load(machine, STATE("quest", "gate")));
    TRY(set_text(machine, "quest", "emptied", "2"));
    return set_text(machine, "quest", "unfinished",
                    "{\"first\":true,\"pulled\":false,\"scope\":\"\",\"before\":\"keep\","
                    "\"holders\":[\"keep\"],\"command\":\"load\",\"checkpoint\":\"gate\","
                    "\"path\":\"\"}");
}

static int play_voyage(struct machine *machine)
{
    const char *link = "/home/player/.local/share/Voyage";
    TRY(make_directory(machine, "Voyage"));
    TRY(set_text(machine, "Voyage", "identity", "2e8f3b567a25494640eb8bae0af1ad5e"));
    TRY(set_text(machine, "Voyage", "origin",
                 "{\"title\":\"Voyage\",\"steam_id\":null,\"paths\":[\"<xdgData>/Voyage\"]}"));
    TRY(set_text(machine, "Voyage", "link", link));
    TRY(set_text(machine, NULL, "link-160c35253bffbe5d", link));
    TRY(write_text(machine, "Voyage/ship", "in port\n"));
    TRY(checkpoint(machine, "Voyage", "quick"));
    TRY(exchange(machine, TRANSFER_PUSH, "Voyage"));
    TRY(write_text(machine, "Voyage/ship", "at sea\n"));
    TRY(checkpoint(machine, "Voyage", "quick"));
    return exchange(machine, TRANSFER_PUSH, "Voyage");
}

static int play_duel(struct machine *desktop)
{
    AUTO_DISK struct sim_disk *disk = sim_disk_new();
    AUTO(machine_close)
    struct machine laptop = {
        .name = "laptop", .disk = disk, .remote = desktop->remote, .clock = desktop->clock};
    TRY(make_directory(desktop, "duel"));
    TRY(write_text(desktop, "duel/score", "0 0\n"));
    TRY(exchange(desktop, TRANSFER_PUSH, "duel"));

    TRY(store_create_on(&disk->disk, NULL));
    TRY(restart(&laptop, HOUR));
    TRY(exchange(&laptop, TRANSFER_PULL, "duel"));
    TRY(write_text(&laptop, "duel/score", "0 1\n"));
    TRY(checkpoint(&laptop, "duel", "away"));
    TRY(exchange(&laptop, TRANSFER_PUSH, "duel"));

    desktop->clock.now += 2 * HOUR;
    TRY(write_text(desktop, "duel/score", "1 0\n"));
    TRY(checkpoint(desktop, "duel", "home"));
    TRY(exchange(desktop, TRANSFER_PUSH, "duel"));
    return exchange(desktop, TRANSFER_PULL, "duel");
}

/* The prune is cut off once it has written its notice, so the retired objects stay. */
static int stop_after_notice(struct sim_transfer *run)
{
    for (size_t i = 0; i < sim_disk_count(run->remote); i++)
        if (name_has_suffix(sim_disk_name(run->remote, i), ".prune"))
            return -ECANCELED;
    return 0;
}

static int push_and_prune(struct machine *machine)
{
    TRY(make_directory(machine, "gone"));
    TRY(write_text(machine, "gone/slot", "given up\n"));
    TRY(exchange(machine, TRANSFER_PUSH, "gone"));
    TRY(exchange(machine, TRANSFER_PUSH, "packed"));
    TRY(exchange(machine, TRANSFER_PUSH, "quest"));
    TRY(save_remove(machine->store, STATE("gone", NULL), NULL));
    TRANSFER(prune, .remote = machine->remote, .machine = machine->name,
             .before_step = stop_after_notice);
    if (sim_transfer_run(&prune, machine->store, TRANSFER_PRUNE) != -ECANCELED)
        return -EINVAL;
    return set_text(machine, NULL, "remotes",
                    "[{\"address\":\"/dev/null/stick\",\"pull\":\"2024-10-05T01:00:00.000000000Z\","
                    "\"failure\":{\"time\":\"2024-10-05T02:00:00.000000000Z\","
                    "\"message\":\"it is not plugged in\"}},"
                    "{\"address\":\"" REMOTE_ADDRESS "\",\"default\":true,"
                    "\"push\":\"2024-10-05T03:00:00.000000000Z\"}]");
}

static int note_unmet_cap(struct store *store)
{
    uint32_t tree;
    {
        STORE_LOCKED(store);
        tree = catalog_find(live_catalog(store), "capped", false)->tree;
    }
    return disposal_note_cap(store, CAP_UNMET, tree, true);
}

static int configure(struct machine *machine)
{
    static const uint64_t of_world[SETTINGS_IN_FORMAT_1] = {7200, 48, 60, 100, 1 << 30, 36000};
    struct store *store = machine->store;
    for (enum setting setting = 0; setting < SETTINGS_IN_FORMAT_1; setting++)
        TRY(setting_set(store, "world", setting, of_world[setting], NULL));
    TRY(setting_set(store, NULL, SETTING_SHRINK, 0, NULL));
    TRY(setting_set(store, NULL, SETTING_PUSH_INTERVAL, 900, NULL));
    TRY(setting_set(store, NULL, SETTING_HOURLY, 24, NULL));
    TRY(setting_set(store, NULL, SETTING_UNDELETE_DAYS, 36500, NULL));
    TRY(set_text(machine, NULL, IGNORE_PROPERTY, "\n*.tmp\n"));
    TRY(set_text(machine, "world", IGNORE_PROPERTY, "\ncache/\n*.bak\n"));
    TRY(make_directory(machine, "capped"));
    TRY(write_text(machine, "capped/slot", "more than a byte\n"));
    TRY(setting_set(store, "capped", SETTING_MAX_SIZE, 1, NULL));
    return note_unmet_cap(store);
}

/* No reclaim follows, so the log keeps each of these operations. */
static int use_every_operation(struct machine *machine)
{
    struct store *store = machine->store;
    TRY(write_text(machine, "world/notes", "before a load\n"));
    TRY(checkpoint(machine, "world", NULL));
    TRY(load(machine, &(struct state){"world", "renamed", "player"}));
    TRY(write_text(machine, "world/notes", "doomed\n"));
    TRY(checkpoint(machine, "world", "doomed"));
    TRY(save_remove(store, STATE("world", "doomed"), NULL));
    TRY(save_remove(store, STATE("world", "second"), NULL));
    TRY(checkpoint_undelete(store, STATE("world", "second"), "revived", NULL));
    TRY(checkpoint_pin(store, STATE("world", "renamed"), "pinned", NULL));

    TRY(make_directory(machine, "slots"));
    TRY(write_text(machine, "slots/1", "one\n"));
    TRY(checkpoint(machine, "slots", "one"));
    TRY(path_rename(store, "slots", "slots.bak", 0));
    TRY(make_directory(machine, "slots"));
    TRY(path_remove(store, "slots.bak/1", false));
    TRY(make_directory(machine, "draft"));
    TRY(tracked_discard(store, "draft"));

    STORE_LOCKED(store);
    struct save *slots = catalog_find(live_catalog(store), "slots", false);
    return catalog_delete_checkpoint(live_catalog(store), slots, checkpoint_of(slots, 0)->tree);
}

static int scrub(struct machine *machine)
{
    struct guard guard = {0};
    for (int step = 0; step < 100 && !guard.scrub.last.time; step++) {
        machine->clock.now += MINUTE;
        store_guard(machine->store, &guard);
    }
    return guard.scrub.last.time ? 0 : -EINVAL;
}

int golden_play(struct sim_disk *disk, struct sim_disk *remote)
{
    AUTO(machine_close)
    struct machine desktop = {
        .name = "desktop", .disk = disk, .remote = remote, .clock = fake_clock()};
    TRY(restart(&desktop, 2 * HOUR));
    TRY(shrink(&desktop));
    TRY(write_lz4_group(&desktop));
    TRY(play_quest(&desktop));
    TRY(play_voyage(&desktop));
    TRY(play_duel(&desktop));
    TRY(push_and_prune(&desktop));
    TRY(configure(&desktop));
    TRY(scrub(&desktop));
    /* After so long a gap, expiry pauses. */
    TRY(restart(&desktop, 3 * DAY));
    TRY(use_every_operation(&desktop));
    return store_close(TAKE(desktop.store), NULL);
}
