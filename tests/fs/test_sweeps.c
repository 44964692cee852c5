/* Telling a player's opens from a run of them. The nodes are stand-ins, and the clock is given. */
#include "core/base/clock.h"
#include "fs/cache/sweeps.h"
#include "tests/fs/checks.h"

void __wrap_node_retain(struct store *store, struct node *node);
void __wrap_node_forget(struct store *store, struct node *node, uint64_t references);

static int64_t references_held;

void __wrap_node_retain(struct store *store, struct node *node)
{
    (void)store;
    (void)node;
    references_held++;
}

void __wrap_node_forget(struct store *store, struct node *node, uint64_t references)
{
    (void)store;
    (void)node;
    references_held -= (int64_t)references;
}

/* A program opens 30 areas. After each it waits in a call, and then rests. Gives how many of the
 * opens were taken for the player's. */
static size_t count_players_opens(int64_t in_call, int64_t at_rest)
{
    static struct sweeps sweeps;
    struct opening taken[BURST_MAX];
    sweeps = (struct sweeps){0};
    references_held = 0;
    size_t count = 0;
    int64_t now = DAY;
    for (unsigned i = 0; i < 30; i++) {
        sweeps_note_open(&sweeps, getpid(), NULL, now);
        sweeps_note_activity(&sweeps, getpid(), now, now + in_call);
        now += in_call + at_rest;
        count += sweeps_take(&sweeps, now, taken, &(int64_t){NEVER});
    }
    assert_int_equal(references_held, count);
    return count;
}

TEST(a_wait_for_a_slow_disk_is_no_pause_of_the_players)
{
    assert_int_equal(count_players_opens(MILLISECOND, SECOND), 30);
    assert_int_equal(count_players_opens(SECOND, MILLISECOND), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_for_a_slow_disk_is_no_pause_of_the_players)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
