#include "core/live/claims.h"

#include <string.h>

#include "core/live/state.h"

static _Thread_local const struct claim *my_claim;
static _Thread_local bool gathering;

struct store *store_lock(struct store *store)
{
    assert_no_store_lock();
    pthread_mutex_lock(&store->lock);
    holding_store_lock = true;
    return store;
}

void store_unlock(struct store **store)
{
    assert_store_lock();
    holding_store_lock = false;
    pthread_mutex_unlock(&(*store)->lock);
}

int64_t store_relock(struct store *store, int64_t result)
{
    store_lock(store);
    return result;
}

static bool has_tree(const struct claim *claim, uint32_t tree)
{
    for (size_t i = 0; i < claim->count; i++)
        if (claim->trees[i] == tree)
            return true;
    return false;
}

bool claims_have_gathered(const struct store *store, uint32_t tree)
{
    for (size_t i = 0; i < store->gathered.count; i++)
        if (store->gathered.items[i] == tree)
            return true;
    return false;
}

/* Whether a claim before `end` in the list has the tree; with `granted`, only such a one counts. */
static bool is_claimed_before(const struct store *store, const struct list *end, uint32_t tree,
                              bool granted)
{
    for (const struct list *link = store->claims.next; link != end; link = link->next) {
        const struct claim *other = list_item(link, struct claim, link);
        if (has_tree(other, tree) && (other->granted || !granted))
            return true;
    }
    return false;
}

bool claims_include(const struct store *store, uint32_t tree)
{
    return claims_have_gathered(store, tree) ||
           is_claimed_before(store, &store->claims, tree, false);
}

bool claims_are_mine(const struct store *store, uint32_t tree)
{
    if (gathering && claims_have_gathered(store, tree))
        return !is_claimed_before(store, &store->claims, tree, true);
    return my_claim && has_tree(my_claim, tree);
}

static bool may_be_granted(const struct claim *claim)
{
    const struct store *store = claim->store;
    for (size_t i = 0; i < claim->count; i++)
        if (claims_have_gathered(store, claim->trees[i]) ||
            is_claimed_before(store, &claim->link, claim->trees[i], false))
            return false;
    return true;
}

void claim_release(struct claim *claim)
{
    assert_store_lock();
    if (!claim->count)
        return;
    closes_finish(claim->store);
    list_remove(&claim->link);
    claim->count = 0;
    claim->granted = false;
    my_claim = NULL;
    pthread_cond_broadcast(&claim->store->claims_changed);
}

void claim_trees(struct claim *claim, const uint32_t *trees, size_t count)
{
    struct store *store = claim->store;
    struct observer *observer = store->options.observer;
    claim_release(claim);
    assert(count && count <= CLAIM_TREES && !my_claim);
    memcpy(claim->trees, trees, count * sizeof *trees);
    claim->count = count;
    claim->serial = ++store->claim_serial;
    list_append(&store->claims, &claim->link);
    if (observer && observer->is_queued)
        observer->is_queued(observer, !may_be_granted(claim));
    while (!may_be_granted(claim))
        pthread_cond_wait(&store->claims_changed, &store->lock);
    claim->granted = true;
    my_claim = claim;
}

void claim_tree(struct claim *claim, uint32_t tree)
{
    claim_trees(claim, &tree, 1);
}

void claims_await_earlier(struct store *store)
{
    assert(!my_claim);
    uint64_t serial = store->claim_serial;
    while (!list_is_empty(&store->claims) &&
           list_item(store->claims.next, struct claim, link)->serial <= serial)
        pthread_cond_wait(&store->claims_changed, &store->lock);
}

void claims_begin_gathering(struct store *store)
{
    assert(!my_claim);
    while (store->gathering)
        pthread_cond_wait(&store->claims_changed, &store->lock);
    store->gathering = true;
    gathering = true;
}

int claims_gather(struct store *store, uint32_t tree, int64_t wait_limit)
{
    assert(gathering);
    TRY(ARRAY_ADD(&store->gathered, &tree));
    int64_t limit = wait_limit == NEVER ? NEVER : steady_now() + wait_limit;
    while (is_claimed_before(store, &store->claims, tree, true))
        if (!os_wait_until(&store->claims_changed, &store->lock, limit))
            return -ETIMEDOUT;
    return 0;
}

void claims_release_gathered(struct store *store)
{
    closes_finish(store);
    store->gathered.count = 0;
    pthread_cond_broadcast(&store->claims_changed);
}

void claims_end_gathering(struct store *store)
{
    claims_release_gathered(store);
    store->gathering = false;
    gathering = false;
}
