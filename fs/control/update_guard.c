#include "fs/control/update_guard.h"

#include "fs/system/play_locks.h"
#include "fs/tracking/tracker.h"

static int prepare_update(struct update_guard *guard, const char *save, struct fault *fault)
{
    const json_t *request = ((struct tracking_guard *)guard)->request;
    AUTO_FREE char *playing = json_text_bytes(json_object_get(request, "playing"));
    AUTO_FREE char *store = json_text_bytes(json_object_get(request, "store"));
    if (playing && store && playing_is_marked(playing, store, save))
        return fail(fault, -EBUSY, "cannot update '%s' while its game runs; quit the game first",
                    save);
    return tracker_begin_update(((struct tracking_guard *)guard)->tracker, save, fault);
}

static int begin_update(struct update_guard *guard, const char *save, const struct entry *root,
                        struct fault *fault)
{
    (void)guard;
    (void)save;
    (void)root;
    (void)fault;
    return 0;
}

static int end_update(struct update_guard *guard, const char *save, bool committed,
                      struct fault *fault)
{
    (void)committed;
    return tracker_end_update(((struct tracking_guard *)guard)->tracker, save, fault);
}

struct tracking_guard tracking_guard_for(struct call *call)
{
    return (struct tracking_guard){
        {prepare_update, begin_update, end_update}, call->context->tracker, call->request};
}
