/* What travels with a save besides its files: its checkpoints, the tree that they form, the states
 * that it has behind it, and its settings. */
#include "tests/core/support/shorthand.h"

#include <stdio.h>

#include "core/saves/copies.h"
#include "core/transfer/remote.h"
#include "tests/core/support/sim_remote.h"

#define STATE_SIZE 24

struct player {
    struct bench bench;
    const char *name;
};

/* Three machines with one clock, which share the save "w", and two remotes. */
struct world {
    struct player desktop, deck, laptop;
    struct sim_disk *cloud, *drive;
    int64_t now;
};

static struct world world;
static struct player *const desktop = &world.desktop, *const deck = &world.deck;
static struct player *const laptop = &world.laptop;
static struct player *const players[] = {&world.desktop, &world.deck, &world.laptop};

static void world_free(struct world **begun)
{
    for (size_t i = 0; i < COUNT_OF(players); i++)
        bench_free(&players[i]->bench);
    sim_disk_free(&(*begun)->cloud);
    sim_disk_free(&(*begun)->drive);
}

static struct world *world_begin(void)
{
    world = (struct world){.desktop.name = "desktop",
                           .deck.name = "deck",
                           .laptop.name = "laptop",
                           .cloud = sim_disk_new(),
                           .drive = sim_disk_new()};
    for (size_t i = 0; i < COUNT_OF(players); i++)
        bench_open(&players[i]->bench);
    world.now = desktop->bench.clock.now;
    OK(path_make(desktop->bench.store, "w", S_IFDIR | 0755, NULL));
    return &world;
}

#define WORLD() AUTO(world_free) struct world *begun = world_begin()

/* The player's store, a minute after anything else has happened. */
static struct store *at(struct player *player)
{
    player->bench.clock.now = world.now += MINUTE;
    return player->bench.store;
}

/* The checkpoint has the name of the state that it holds. */
static void play(struct player *player, const char *state)
{
    write_text(at(player), "w/slot", state);
    OK(save_checkpoint_over(at(player), "w", state, NULL));
}

static void load(struct player *player, const char *checkpoint, const char *path)
{
    OK(save_load(at(player), &(struct state){"w", checkpoint, path}, 0, &(struct loaded){0}, NULL));
}

static void remove_for_good(struct player *player, const char *checkpoint)
{
    OK(save_remove(at(player), &(struct state){"w", checkpoint, NULL}, NULL));
    end_undeleting(at(player));
}

/* Gives the first outcome. */
static struct transferred transfer(struct player *player, enum transfer_kind kind,
                                   struct sim_disk *remote)
{
    TRANSFER(run, .remote = remote, .address = remote == world.drive ? "drive" : "cloud",
             .machine = player->name, .is_sync = kind == TRANSFER_PULL);
    OK(sim_transfer_run(&run, at(player), kind));
    return run.last.outcomes.count ? run.last.outcomes.items[0] : (struct transferred){0};
}

static void sync_with(struct player *player, struct sim_disk *remote)
{
    transfer(player, TRANSFER_PULL, remote);
    transfer(player, TRANSFER_PUSH, remote);
}

static void sync_up(struct player *player)
{
    sync_with(player, world.cloud);
}

static uint64_t prune(struct player *player)
{
    return transfer(player, TRANSFER_PRUNE, world.cloud).checkpoints;
}

/* Returns how many conflicts there were. */
static size_t resolve_first(struct player *player, enum side side)
{
    struct conflicts conflicts = {0};
    OK(conflicts_list(player->bench.store, &conflicts));
    if (conflicts.count)
        OK(conflict_resolve(at(player), conflicts.items, side, player->name, &(struct name){""},
                            NULL));
    free(conflicts.items);
    return conflicts.count;
}

static bool has(struct player *player, const char *checkpoint)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "w/" CHECKPOINTS_NAME "/%s", checkpoint);
    return path_stat(player->bench.store, path, &(struct stat){0}) == 0;
}

static void append_file(struct player *player, const char *path, struct bytes *text)
{
    AUTO_BYTES struct bytes contents = {0};
    OK(path_read(player->bench.store, path, &contents));
    if (text->size)
        bytes_put(text, " ", 1);
    bytes_put(text, contents.data, contents.size);
}

/* The file as it is, and as each step back would give it, with spaces between. */
static void describe_past(struct player *player, const char *path, struct bytes *past)
{
    struct timeline timeline;
    char file[PATH_MAX];
    const char *name = path ? path : "slot";
    snprintf(file, sizeof file, "w/%s", name);
    append_file(player, file, past);
    OK(save_timeline(player->bench.store, &(struct state){.save = "w", .path = path}, SIZE_MAX,
                     NULL, &timeline, NULL));
    for (size_t i = 0; i < timeline.count; i++) {
        snprintf(file, sizeof file, "w/" CHECKPOINTS_NAME "/%s/%s", timeline.states[i].name.text,
                 name);
        append_file(player, file, past);
    }
    timeline_free(&timeline);
    bytes_put(past, "", 1);
}

static void assert_past_of(struct player *player, const char *path, const char *expected)
{
    AUTO_BYTES struct bytes past = {0};
    describe_past(player, path, &past);
    assert_string_equal((const char *)past.data, expected);
}

static void assert_past(struct player *player, const char *expected)
{
    assert_past_of(player, NULL, expected);
}

/* Each of the two has a copy of the other's side. */
static void diverge(void)
{
    play(desktop, "start");
    sync_up(desktop);
    sync_up(deck);
    play(desktop, "desk1");
    play(deck, "deck1");
    play(desktop, "desk2");
    play(deck, "deck2");
    sync_up(deck);
    sync_up(desktop);
    sync_up(deck);
}

TEST(both_sides_checkpoints_reach_every_machine_after_a_resolve)
{
    for (unsigned prunes_first = 0; prunes_first < 2; prunes_first++) {
        WORLD();
        diverge();
        play(deck, "deck3");
        assert_int_equal(resolve_first(desktop, SIDE_THERE), 1);
        sync_up(desktop);
        if (prunes_first)
            assert_int_equal(prune(deck), 0);
        sync_up(deck);
        assert_int_equal(prune(deck), 0);
        for (size_t i = 0; i < COUNT_OF(players); i++) {
            sync_up(players[i]);
            resolve_first(players[i], SIDE_THERE);
            assert_true(has(players[i], "desk1") && has(players[i], "desk2"));
            assert_true(has(players[i], "deck1") && has(players[i], "deck2"));
        }
    }
}

TEST(a_checkpoint_that_was_made_in_a_copy_outlasts_the_copy)
{
    WORLD();
    diverge();
    OK(save_checkpoint_over(at(deck), "w.from-desktop", "in-the-copy", NULL));
    resolve_first(desktop, SIDE_THERE);
    sync_up(desktop);
    sync_up(deck);
    assert_int_equal(resolve_first(deck, SIDE_HERE), 0);
    sync_up(desktop);
    assert_true(has(deck, "in-the-copy") && has(desktop, "in-the-copy"));
}

TEST(a_copy_goes_to_another_remote_as_the_other_side_and_not_as_a_save_of_its_own)
{
    WORLD();
    diverge();
    for (unsigned round = 0; round < 2; round++)
        sync_with(desktop, world.drive);
    sync_with(laptop, world.drive);
    assert_int_equal(resolve_first(laptop, SIDE_HERE), 1);
    sync_with(laptop, world.drive);
    sync_with(desktop, world.drive);
    FAILS(path_stat(desktop->bench.store, "w.from-deck", &(struct stat){0}), ENOENT);
    FAILS(path_stat(laptop->bench.store, "w.from-deck", &(struct stat){0}), ENOENT);
    assert_true(has(laptop, "desk2") && has(laptop, "deck2"));
}

TEST(what_was_deleted_stays_away_from_every_remote_and_after_a_remount)
{
    WORLD();
    play(desktop, "1");
    play(desktop, "2");
    sync_up(desktop);
    sync_with(desktop, world.drive);
    sync_up(deck);
    remove_for_good(deck, "1");
    bench_close(&deck->bench);
    bench_open(&deck->bench);
    sync_with(deck, world.drive);
    sync_up(deck);
    assert_false(has(deck, "1"));
    assert_int_equal(prune(desktop), 0);
    assert_int_equal(prune(deck), 1);
}

/* As if a release that kept no record had pushed the save and deleted its checkpoints. */
static void forget_deletions(struct player *player)
{
    struct store *store = player->bench.store;
    OK(property_set(store, "w", UNRECORDED_KEY, (struct view){0}, NULL));
    STORE_LOCKED(store);
    id_set_free(&catalog_find(live_catalog(store), "w", false)->deleted);
}

TEST(an_old_store_counts_a_missing_checkpoint_as_deleted_only_if_it_pushed_it)
{
    WORLD();
    play(desktop, "own");
    sync_up(desktop);
    sync_up(deck);
    play(deck, "foreign");
    play(deck, "last");
    sync_up(deck);
    sync_up(desktop);
    remove_for_good(desktop, "own");
    remove_for_good(desktop, "foreign");
    forget_deletions(desktop);
    play(desktop, "upgraded");
    sync_up(desktop);
    assert_true(has(desktop, "foreign") && !has(desktop, "own"));
    assert_int_equal(prune(desktop), 1);
}

TEST(a_drive_that_missed_any_number_of_pushes_is_no_conflict)
{
    WORLD();
    play(desktop, "start");
    sync_with(desktop, world.drive);
    sync_with(deck, world.drive);
    /* Each goes to a remote that is thrown away, which keeps the test quick. */
    for (unsigned turn = 0; turn < 3000; turn++) {
        AUTO_DISK struct sim_disk *elsewhere = sim_disk_new();
        char state[STATE_SIZE];
        snprintf(state, sizeof state, "%u", turn);
        write_text(at(desktop), "w/slot", state);
        transfer(desktop, TRANSFER_PUSH, turn == 1000 ? world.cloud : elsewhere);
    }
    sync_up(laptop);
    assert_int_equal(transfer(desktop, TRANSFER_PULL, world.drive).outcome, TRANSFER_UNCHANGED);
    assert_int_equal(transfer(desktop, TRANSFER_PUSH, world.drive).outcome, TRANSFER_UPDATED);
    transfer(desktop, TRANSFER_PRUNE, world.drive);
    for (size_t i = 0; i < COUNT_OF(players); i++) {
        sync_with(players[i], world.drive);
        assert_int_equal(resolve_first(players[i], SIDE_HERE), 0);
        assert_holds(players[i]->bench.store, "w/slot", view_of_string("2999"));
    }
}

TEST(a_remote_that_stopped_at_a_state_which_a_pull_skipped_is_no_conflict)
{
    WORLD();
    play(desktop, "1");
    sync_up(desktop);
    sync_with(desktop, world.drive);
    play(desktop, "2");
    sync_up(desktop);
    sync_up(deck);
    assert_int_equal(transfer(deck, TRANSFER_PULL, world.drive).outcome, TRANSFER_UNCHANGED);
    assert_int_equal(transfer(deck, TRANSFER_PUSH, world.drive).outcome, TRANSFER_UPDATED);
}

TEST(a_root_holds_any_number_of_parents_and_dropped_checkpoints)
{
    WORLD();
    AUTO(manifest_free) struct manifest written = {.save = {"w"}, .machine = {"here"}}, read = {0};
    AUTO_BYTES struct bytes contents = {0};
    AUTO_REPLICAS struct replicas replicas = {0};
    OK(replicas_take(desktop->bench.store, &replicas));
    written.root = replicas.items[0].root;
    for (uint64_t id = 1; id <= 100000; id++) {
        assert_int_equal(id_set_add(&written.parents, id * SECOND), 1);
        assert_int_equal(id_set_add(&written.dropped, id), 1);
    }
    manifest_encode(&contents, &written);
    OK(manifest_decode(bytes_view(&contents), &read));
    assert_int_equal(read.parents.count, 100000);
    assert_memory_equal(read.parents.items, written.parents.items, 100000 * sizeof(uint64_t));
    assert_int_equal(read.dropped.count, 100000);
    assert_true(id_set_has(&read.dropped, 1) && id_set_has(&read.dropped, 100000));
}

static void play_with_a_branch(void)
{
    play(desktop, "1");
    play(desktop, "2");
    play(desktop, "3");
    play(desktop, "ruined");
    load(desktop, "3", NULL);
    play(desktop, "4");
}

TEST(parents_of_checkpoints_sync_and_skip_those_that_a_transfer_leaves_out)
{
    WORLD();
    play_with_a_branch();
    OK(save_remove(at(desktop), &(struct state){"w", "3", NULL}, NULL));
    sync_up(desktop);
    sync_up(deck);
    assert_past(deck, "4 2 1");

    remove_for_good(deck, "2");
    load(desktop, "2", NULL);
    play(desktop, "5");
    sync_up(desktop);
    sync_up(deck);
    assert_past(deck, "5 1");
    assert_int_equal(prune(deck), 1);
    sync_up(laptop);
    assert_past(laptop, "5 1");
    assert_past(desktop, "5 2 1");
}

TEST(a_path_that_was_loaded_alone_keeps_its_own_past_elsewhere)
{
    WORLD();
    play_with_a_branch();
    load(desktop, "2", "slot");
    sync_up(desktop);
    sync_up(deck);
    assert_past_of(deck, "slot", "2 1");
}

TEST(a_replaced_quicksave_is_a_step_back_on_a_new_machine)
{
    WORLD();
    bench_close(&desktop->bench);
    desktop->bench.options.quiet = HOUR;
    bench_open(&desktop->bench);
    for (unsigned turn = 0; turn < 3; turn++) {
        write_text(at(desktop), "w/slot", (const char *[]){"1", "2", "3"}[turn]);
        OK(save_checkpoint_over(desktop->bench.store, "w", "quick", NULL));
        sync_up(desktop);
        sync_up(deck);
    }
    sync_up(laptop);
    for (size_t i = 0; i < COUNT_OF(players); i++)
        assert_past(players[i], "3 2 1");
}

/* Such a release named no state that the remote knew to come before another that it named. */
static void keep_nearest_parents(struct sim_disk *remote, struct manifest *manifest)
{
    AUTO_IDS struct id_set further = {0}, given = manifest->parents;
    for (size_t i = 0; i < sim_disk_count(remote); i++) {
        AUTO(manifest_free) struct manifest other = {0};
        struct view contents = bytes_view(sim_disk_file(remote, sim_disk_name(remote, i)));
        if (manifest_decode(contents, &other) == 0 && id_set_has(&given, other.state))
            OK(id_set_add_all(&further, &other.parents));
    }
    manifest->parents = (struct id_set){0};
    for (size_t i = 0; i < given.count; i++)
        if (!id_set_has(&further, given.items[i]))
            assert_int_equal(id_set_add(&manifest->parents, given.items[i]), 1);
}

/* Rewrites the remote's roots as a release wrote them that knew no tree. */
static void strip_parentage(struct sim_disk *remote)
{
    for (size_t i = 0; i < sim_disk_count(remote); i++) {
        AUTO(manifest_free) struct manifest manifest = {0};
        AUTO_BYTES struct bytes contents = {0};
        struct name name;
        name_copy(&name, sim_disk_name(remote, i));
        if (!name_has_suffix(name.text, ROOT_SUFFIX))
            continue;
        OK(manifest_decode(bytes_view(sim_disk_file(remote, name.text)), &manifest));
        if (!manifest.has_parentage)
            continue;
        manifest.has_parentage = false;
        keep_nearest_parents(remote, &manifest);
        manifest_encode(&contents, &manifest);
        OK(remote->disk.unlink(&remote->disk, name.text));
        sim_disk_put(remote, object_name(hash_blob(bytes_view(&contents), 0), ROOT_SUFFIX).text,
                     bytes_view(&contents));
        i = SIZE_MAX;
    }
}

TEST(the_sides_of_a_resolved_conflict_stay_apart_also_in_older_roots_and_after_a_prune)
{
    for (unsigned variant = 0; variant < 16; variant++) {
        WORLD();
        if (variant & 8)
            deck->name = desktop->name;
        enum side side = variant & 1 ? SIDE_THERE : SIDE_HERE;
        diverge();
        resolve_first(desktop, side);
        play(desktop, "after");
        sync_up(desktop);
        if (variant & 2)
            strip_parentage(world.cloud);
        if (variant & 4)
            prune(desktop);
        for (size_t i = 0; i < COUNT_OF(players); i++) {
            sync_up(players[i]);
            assert_past(players[i],
                        side == SIDE_HERE ? "after desk2 desk1 start" : "after deck2 deck1 start");
        }
    }
}

static struct name only_data_object(struct sim_disk *remote)
{
    struct name name = {""};
    for (size_t i = 0; i < sim_disk_count(remote); i++)
        if (name_has_suffix(sim_disk_name(remote, i), DATA_SUFFIX))
            name_copy(&name, sim_disk_name(remote, i));
    return name;
}

TEST(a_checkpoint_whose_data_comes_late_is_not_dropped_and_takes_its_place_in_the_tree)
{
    WORLD();
    play(desktop, "1");
    sync_up(desktop);
    struct name late = only_data_object(world.cloud);
    /* So that nothing of the next push is made from the first. */
    AUTO_DISK struct sim_disk *complete = sim_disk_copy(world.cloud);
    OK(world.cloud->disk.unlink(&world.cloud->disk, late.text));
    OK(save_remove(at(desktop), &(struct state){"w", "1", NULL}, NULL));
    play(desktop, "2");
    transfer(desktop, TRANSFER_PUSH, world.cloud);

    assert_int_equal(transfer(deck, TRANSFER_PULL, world.cloud).checkpoints, 1);
    assert_past(deck, "2");
    sim_disk_put(world.cloud, late.text, bytes_view(sim_disk_file(complete, late.text)));
    assert_int_equal(prune(deck), 0);
    sync_up(deck);
    assert_past(deck, "2 1");
}

TEST(pushes_that_arrive_out_of_order_are_no_conflict)
{
    WORLD();
    play(desktop, "1");
    sync_up(desktop);
    sync_up(deck);
    AUTO_DISK struct sim_disk *first = sim_disk_copy(world.cloud);
    play(desktop, "2");
    sync_up(desktop);
    AUTO_DISK struct sim_disk *second = sim_disk_copy(world.cloud);
    play(desktop, "3");
    sync_up(desktop);
    AUTO_DISK struct sim_disk *lagging = sim_disk_copy(world.cloud);
    for (size_t i = 0; i < sim_disk_count(second); i++) {
        const char *name = sim_disk_name(second, i);
        if (name_has_suffix(name, ROOT_SUFFIX) && !sim_disk_file(first, name))
            OK(lagging->disk.unlink(&lagging->disk, name));
    }
    assert_int_equal(transfer(deck, TRANSFER_PULL, lagging).outcome, TRANSFER_UPDATED);
    assert_past(deck, "3 1");
    sync_up(deck);
    assert_past(deck, "3 2 1");
}

static uint64_t daily(struct player *player)
{
    return setting_get(player->bench.store, "w", SETTING_DAILY);
}

static void set_daily(struct player *player, const char *save, uint64_t days)
{
    OK(setting_set(at(player), save, SETTING_DAILY, days, NULL));
}

TEST(setting_or_unsetting_syncs_with_no_other_change_but_a_cap_stays_local)
{
    WORLD();
    play(desktop, "1");
    sync_up(desktop);
    sync_up(deck);
    set_daily(desktop, "w", 365);
    OK(setting_set(at(desktop), "w", SETTING_MAX_SIZE, 100 * MIB, NULL));
    OK(property_set(at(desktop), "w", IGNORE_PROPERTY, view_of_string("\nmap\n"), NULL));
    assert_int_equal(transfer(desktop, TRANSFER_PUSH, world.cloud).outcome, TRANSFER_UPDATED);
    prune(desktop);
    assert_int_equal(__builtin_popcount(transfer(deck, TRANSFER_PULL, world.cloud).settings), 2);
    AUTO_BYTES struct bytes globs = {0};
    OK(property_get(deck->bench.store, "w", IGNORE_PROPERTY, &globs));
    assert_int_equal(view_compare(bytes_view(&globs), view_of_string("\nmap\n")), 0);
    assert_int_equal(daily(deck), 365);
    assert_false(setting_is_set(deck->bench.store, "w", SETTING_MAX_SIZE));
    assert_int_equal(transfer(deck, TRANSFER_PUSH, world.cloud).outcome, TRANSFER_UNCHANGED);

    OK(setting_unset(at(deck), "w", SETTING_DAILY, NULL));
    sync_up(deck);
    for (size_t i = 0; i < COUNT_OF(players); i++) {
        sync_up(players[i]);
        assert_false(setting_is_set(players[i]->bench.store, "w", SETTING_DAILY));
    }
}

TEST(the_later_change_of_a_setting_wins_whichever_is_pushed_first)
{
    for (unsigned later_first = 0; later_first < 2; later_first++) {
        WORLD();
        play(desktop, "1");
        sync_up(desktop);
        sync_up(deck);
        set_daily(desktop, "w", 100);
        set_daily(deck, "w", 50);
        sync_up(later_first ? deck : desktop);
        sync_up(later_first ? desktop : deck);
        for (size_t i = 0; i < COUNT_OF(players); i++) {
            sync_up(players[i]);
            assert_int_equal(daily(players[i]), 50);
        }
        world.now -= DAY;
        set_daily(laptop, "w", 70);
        sync_up(laptop);
        sync_up(deck);
        assert_int_equal(daily(laptop) + daily(deck), 140);
    }
}

TEST(a_pulled_save_keeps_the_pushers_retention_where_the_local_one_is_shorter)
{
    WORLD();
    set_daily(desktop, NULL, 365);
    OK(setting_set(at(desktop), NULL, SETTING_HOURLY, 2, NULL));
    set_daily(laptop, NULL, 1000);
    play(desktop, "1");
    sync_up(desktop);
    sync_up(deck);
    transfer(laptop, TRANSFER_PULL, world.cloud);
    assert_int_equal(daily(deck), 365);
    assert_int_equal(setting_get(deck->bench.store, "w", SETTING_HOURLY), 24);
    assert_int_equal(daily(laptop), 1000);
    sync_up(desktop);
    assert_false(setting_is_set(desktop->bench.store, "w", SETTING_DAILY));

    OK(setting_unset(at(desktop), NULL, SETTING_DAILY, NULL));
    sync_up(desktop);
    sync_up(deck);
    assert_false(setting_is_set(deck->bench.store, "w", SETTING_DAILY));
}

#define TURNS 60

/* Each state is named by the turn that made it. */
struct oracle {
    unsigned parents[TURNS + 1];
    bool was_played[TURNS + 1], was_removed[TURNS + 1];
};

static struct name name_of(unsigned turn)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%u", turn);
    return name;
}

static unsigned present_turn(struct player *player)
{
    AUTO_BYTES struct bytes text = {0};
    append_file(player, "w/slot", &text);
    bytes_put(&text, "", 1);
    return strtoul((const char *)text.data, NULL, 10);
}

/* Going back gives ancestors alone, and leaves out none that nobody removed. */
static void assert_true_past(const struct oracle *oracle, struct player *player)
{
    AUTO_BYTES struct bytes past = {0};
    describe_past(player, NULL, &past);
    char *rest = (char *)past.data;
    unsigned turn = strtoul(rest, &rest, 10);
    for (turn = oracle->parents[turn]; turn; turn = oracle->parents[turn]) {
        char *after;
        if (strtoul(rest, &after, 10) == turn)
            rest = after;
        else if (!oracle->was_removed[turn])
            give_up("the past of the %s, %s, lacks %u\n", player->name, past.data, turn);
    }
    assert_string_equal(rest, "");
}

static void take_turn(struct oracle *oracle, unsigned turn, uint64_t *seed)
{
    struct player *player = players[chance_below(seed, COUNT_OF(players))];
    struct sim_disk *remote = chance_below(seed, 3) ? world.cloud : world.drive;
    unsigned earlier = 1 + chance_below(seed, turn);
    uint64_t choice = chance_below(seed, 12);
    if (choice < 3) {
        oracle->parents[turn] = present_turn(player);
        oracle->was_played[turn] = true;
        play(player, name_of(turn).text);
    } else if (choice < 7) {
        sync_with(player, remote);
    } else if (choice == 7) {
        transfer(player, chance_below(seed, 2) ? TRANSFER_PUSH : TRANSFER_PRUNE, remote);
    } else if (choice == 8) {
        resolve_first(player, chance_below(seed, 2) ? SIDE_HERE : SIDE_THERE);
    } else if (has(player, name_of(earlier).text) && choice < 11) {
        load(player, name_of(earlier).text, NULL);
    } else if (has(player, name_of(earlier).text)) {
        oracle->was_removed[earlier] = true;
        remove_for_good(player, name_of(earlier).text);
    }
    assert_true_past(oracle, player);
}

static void check_seed(uint64_t seed)
{
    WORLD();
    struct oracle oracle = {.was_played[1] = true};
    play(desktop, "1");
    for (size_t i = 0; i < COUNT_OF(players); i++)
        sync_up(players[i]);
    for (unsigned turn = 2; turn <= TURNS; turn++)
        take_turn(&oracle, turn, &seed);
    for (size_t i = 0; i < 3 * COUNT_OF(players); i++) {
        struct player *player = players[i % COUNT_OF(players)];
        sync_with(player, world.drive);
        sync_up(player);
        while (player == desktop && resolve_first(player, SIDE_HERE))
            sync_up(player);
    }
    for (size_t i = 0; i < COUNT_OF(players); i++) {
        assert_int_equal(resolve_first(players[i], SIDE_HERE), 0);
        assert_int_equal(present_turn(players[i]), present_turn(desktop));
        assert_true_past(&oracle, players[i]);
        for (unsigned turn = 1; turn <= TURNS; turn++)
            if (oracle.was_played[turn] && !oracle.was_removed[turn] &&
                !has(players[i], name_of(turn).text))
                give_up("the %s lacks the checkpoint %u\n", players[i]->name, turn);
    }
}

/* SEED is the first, and SEEDS how many. */
TEST(three_machines_and_two_remotes_lose_nothing_and_agree_on_the_past)
{
    uint64_t first = setting_or("SEED", 1);
    for (uint64_t seed = first; seed < first + setting_or("SEEDS", 60); seed++) {
        print_message("SEED=%lu\n", (unsigned long)seed);
        check_seed(seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_sides_checkpoints_reach_every_machine_after_a_resolve),
        cmocka_unit_test(a_checkpoint_that_was_made_in_a_copy_outlasts_the_copy),
        cmocka_unit_test(
            a_copy_goes_to_another_remote_as_the_other_side_and_not_as_a_save_of_its_own),
        cmocka_unit_test(what_was_deleted_stays_away_from_every_remote_and_after_a_remount),
        cmocka_unit_test(an_old_store_counts_a_missing_checkpoint_as_deleted_only_if_it_pushed_it),
        cmocka_unit_test(a_drive_that_missed_any_number_of_pushes_is_no_conflict),
        cmocka_unit_test(a_remote_that_stopped_at_a_state_which_a_pull_skipped_is_no_conflict),
        cmocka_unit_test(a_root_holds_any_number_of_parents_and_dropped_checkpoints),
        cmocka_unit_test(parents_of_checkpoints_sync_and_skip_those_that_a_transfer_leaves_out),
        cmocka_unit_test(a_path_that_was_loaded_alone_keeps_its_own_past_elsewhere),
        cmocka_unit_test(a_replaced_quicksave_is_a_step_back_on_a_new_machine),
        cmocka_unit_test(
            the_sides_of_a_resolved_conflict_stay_apart_also_in_older_roots_and_after_a_prune),
        cmocka_unit_test(
            a_checkpoint_whose_data_comes_late_is_not_dropped_and_takes_its_place_in_the_tree),
        cmocka_unit_test(pushes_that_arrive_out_of_order_are_no_conflict),
        cmocka_unit_test(setting_or_unsetting_syncs_with_no_other_change_but_a_cap_stays_local),
        cmocka_unit_test(the_later_change_of_a_setting_wins_whichever_is_pushed_first),
        cmocka_unit_test(a_pulled_save_keeps_the_pushers_retention_where_the_local_one_is_shorter),
        cmocka_unit_test(three_machines_and_two_remotes_lose_nothing_and_agree_on_the_past)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
