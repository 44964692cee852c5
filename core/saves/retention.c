/* Which automatic checkpoints go. Named ones, a save's newest and its prev never do. */
#include "core/saves/retention.h"
#include "core/saves/states.h"

#define WEEK (7 * DAY)

static bool is_expendable(const struct save *save, size_t position)
{
    const struct checkpoint *checkpoint = checkpoint_of(save, position);
    return checkpoint->kind != CHECKPOINT_NAMED && checkpoint->tree != save->prev &&
           position + 1 < checkpoint_count(save);
}

/* `newer` is the time of the next automatic checkpoint, or NEVER. */
static bool is_kept(const uint64_t *settings, int64_t now, int64_t time, int64_t newer)
{
    static const struct {
        enum setting setting;
        int64_t period;
    } tiers[] = {{SETTING_HOURLY, HOUR}, {SETTING_DAILY, DAY}, {SETTING_WEEKLY, WEEK}};
    if (time > now || (uint64_t)((now - time) / SECOND) < settings[SETTING_KEEP_ALL])
        return true;
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        int64_t period = tiers[i].period;
        if (time / period != newer / period &&
            (uint64_t)((now - time) / period) < settings[tiers[i].setting])
            return true;
    }
    return false;
}

int retention_thin(struct store *store)
{
    int64_t now = live_wall(store);
    for (size_t i = 1; i < catalog_save_count(&store->catalog); i++) {
        struct save *save = catalog_save(&store->catalog, i);
        int64_t newer = NEVER;
        for (size_t position = save->removed ? 0 : checkpoint_count(save); position--;) {
            const struct checkpoint *checkpoint = checkpoint_of(save, position);
            if (is_expendable(save, position) &&
                !is_kept(store->catalog.settings, now, checkpoint->time, newer))
                TRY(checkpoint_drop(store, save, checkpoint));
            else if (checkpoint->kind != CHECKPOINT_NAMED)
                newer = checkpoint->time;
        }
    }
    return 0;
}

struct candidate {
    int64_t time;
    struct save *save;
    uint32_t tree;
};

static int order_candidates(const void *a, const void *b)
{
    return order_of(((const struct candidate *)a)->time, ((const struct candidate *)b)->time);
}

int retention_drop_oldest(struct store *store, unsigned one_in)
{
    AUTO_BYTES struct bytes candidates = {0};
    for (size_t i = 1; i < catalog_save_count(&store->catalog); i++) {
        struct save *save = catalog_save(&store->catalog, i);
        for (size_t position = 0; !save->removed && position < checkpoint_count(save); position++) {
            const struct checkpoint *checkpoint = checkpoint_of(save, position);
            if (is_expendable(save, position))
                bytes_put(&candidates,
                          &(struct candidate){checkpoint->time, save, checkpoint->tree},
                          sizeof(struct candidate));
        }
    }
    TRY(bytes_status(&candidates));
    bytes_sort(&candidates, sizeof(struct candidate), order_candidates);
    size_t count = (BYTES_COUNT(&candidates, struct candidate) + one_in - 1) / one_in;
    for (size_t i = 0; i < count; i++) {
        const struct candidate *oldest = BYTES_ITEMS(&candidates, struct candidate) + i;
        TRY(checkpoint_drop(store, oldest->save, checkpoint_with_tree(oldest->save, oldest->tree)));
    }
    return (int)count;
}
