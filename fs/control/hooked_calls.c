#include "fs/control/hooked_calls.h"

#include <string.h>

#include "fs/control/tracked_calls.h"

#define TURN_POLL (100 * MILLISECOND)

/* Several saves can be one server's, and one's save-on must not come within another's checkpoint.
 */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static int await_turn(struct progress *progress)
{
    for (;;) {
        struct timespec limit = clock_timespec(system_clock.wall(&system_clock) + TURN_POLL);
        if (pthread_mutex_timedlock(&turn, &limit) == 0)
            return 0;
        TRY(progress_report(progress, "waiting for another checkpoint", 0, 0));
    }
}

static void add_failure(struct fault *failures, const char *text)
{
    struct fault earlier = *failures;
    fault_describe(failures, "%s%s%s", earlier.text, earlier.text[0] ? "; and " : "", text);
}

/* A named checkpoint is one that someone will count on, and can ask for again. Nobody may be there
 * to repeat an automatic one, and a server that is down fails its hook, so that is taken anyway. */
static int run_first_and_save(struct call *call, const struct operation *operation,
                              const struct hook *before, const struct texts *variables,
                              const struct hook_guard *guard, struct fault *failures)
{
    int error = 0;
    if (before->state == HOOK_READY)
        error = hook_run(before, variables, guard, call->context->progress, failures);
    if (error == -ECANCELED)
        return error;
    if (error && !call_flag(call, "automatic"))
        return error;
    return tracked_call_run(call, operation);
}

static int run_between(struct call *call, const struct operation *operation,
                       const struct hook *before, const struct hook *after, struct fault *failures)
{
    AUTO_TEXTS struct texts variables = {0};
    AUTO(hook_guard_dismiss) struct hook_guard guard = {0};
    struct name taken;
    struct fault fault;
    TRY(hook_add_variable(&variables, "TRACTFS_SAVE", call->target.save.text));
    if (after->state == HOOK_READY)
        TRY(hook_guard_start(&guard, after, &variables));
    int error = run_first_and_save(call, operation, before, &variables, &guard, failures);
    if (after->state != HOOK_READY)
        return error;
    json_text_copy(json_object_get(call->result, "checkpoint"), taken.text, sizeof taken.text);
    hook_add_variable(&variables, "TRACTFS_CHECKPOINT", error ? "" : taken.text);
    if (hook_run(after, &variables, &guard, NULL, &fault) < 0)
        add_failure(failures, fault.text);
    return error;
}

/* An empty text removes the record. */
static void record_failure(struct call *call, const char *text)
{
    const char *save = call->target.save.text;
    AUTO_BYTES struct bytes old = {0};
    if (property_get(call->store, save, CHECKPOINT_FAILURE_PROPERTY, &old) == 0 &&
        view_compare(bytes_view(&old), view_of_string(text)) != 0)
        property_set(call->store, save, CHECKPOINT_FAILURE_PROPERTY, view_of_string(text), NULL);
}

int call_warn_of_foreign_hook(struct call *call, const struct hook *hook)
{
    if (hook->state != HOOK_FOREIGN)
        return 0;
    if (!json_object_get(call->result, "warnings"))
        TRY(json_put(call->result, "warnings", json_array()));
    return call_append(call, json_object_get(call->result, "warnings"),
                       json_pack("{ss+ ss}", "message", hook->setting,
                                 " does not run: " HOOK_IS_FOREIGN, "remedy",
                                 "set it again with 'tractfs config'"));
}

/* So that a mistyped command does not make a server flush its world. */
static int check_request(struct call *call)
{
    struct save_info info;
    TRY(call_find_save(call, call->target.save.text, false, &info));
    return store_require_writable(call->store, call->fault);
}

int hooked_call_run(struct call *call, const struct operation *operation)
{
    struct hook before, after;
    struct fault failures = {""};
    int error;
    hook_find(call->context, call->target.save.text, BEFORE_PROPERTY, &before);
    hook_find(call->context, call->target.save.text, AFTER_PROPERTY, &after);
    if (before.state == HOOK_READY || after.state == HOOK_READY) {
        TRY(check_request(call));
        TRY(await_turn(call->context->progress));
        error = run_between(call, operation, &before, &after, &failures);
        pthread_mutex_unlock(&turn);
    } else {
        error = tracked_call_run(call, operation);
    }

    /* Whoever asked for a checkpoint hears of its own failure, but not so the interval. */
    struct fault all = failures;
    if (error && (call->fault->text[0] || !all.text[0]))
        add_failure(&all, call->fault->text[0] ? call->fault->text : fault_reason(error));
    const char *recorded = call_flag(call, "unattended") ? all.text : failures.text;
    if (error != -ECANCELED && (!error || recorded[0]))
        record_failure(call, recorded);
    if (error == -ECOMM && failures.text[0])
        return fail(call->fault, error,
                    "%s; so there is no checkpoint, and --force takes one without the commands",
                    all.text);
    if (error)
        return failures.text[0] ? fail(call->fault, error, "%s", all.text) : error;
    TRY(call_warn_of_foreign_hook(call, &before));
    TRY(call_warn_of_foreign_hook(call, &after));
    return json_put(call->result, "failure", json_text_or_null(failures.text));
}
