/* push and pull. */
#include "fs/commands/exchange.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "core/transfer.h"
#include "fs/commands/meter.h"
#include "fs/commands/terminal.h"
#include "fs/commands/transport.h"

struct exchange {
    struct transport transport;
    char directory[PATH_MAX], remote[PATH_MAX];
    int lock;
    uint64_t objects, bytes;
};

/* Data objects are only passing through; the indexes stay for the next time. */
static void remove_data(const struct exchange *exchange)
{
    DIR *listing = opendir(exchange->directory);
    if (!listing)
        return;
    for (const struct dirent *item; (item = readdir(listing));)
        if (strcmp(strchrnul(item->d_name, '.'), DATA_SUFFIX) == 0)
            unlinkat(dirfd(listing), item->d_name, 0);
    closedir(listing);
}

static void exchange_close(struct exchange *exchange)
{
    cleanup_close(&exchange->lock);
}

/* A daemon locks the directory during a round, which can outlive the command that asked for it. */
static void await_abandoned_round(const char *path)
{
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        flock(directory, LOCK_EX);
}

static int exchange_open(struct exchange *exchange, const struct site *site, const char *remote,
                         struct fault *fault)
{
    bool by_rclone = transport_needs_rclone(remote);
    if (by_rclone || path_resolve(remote, exchange->remote, &(size_t){0}) < 0)
        snprintf(exchange->remote, sizeof exchange->remote, "%s", remote);
    struct mount_entry mount;
    if (!by_rclone &&
        (path_is_within(exchange->remote, site->store_path) || store_exists(exchange->remote) ||
         (mount_table_find_holder(exchange->remote, &mount) == 0 &&
          strcmp(mount.store, site->store_path) == 0)))
        return fail(fault, -EINVAL,
                    "%s is a store or is in this one; a remote is a directory of its own", remote);
    char name[32], lock[PATH_MAX + 8];
    snprintf(name, sizeof name, "%016" PRIx64,
             hash_short(view_of_string(exchange->remote),
                        hash_short(view_of_string(site->store_path), 0)));
    TRY(cache_path(name, exchange->directory, fault));
    TRY(make_directories(exchange->directory, fault));
    snprintf(lock, sizeof lock, "%s/lock", exchange->directory);
    exchange->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (exchange->lock < 0 || flock(exchange->lock, LOCK_EX) < 0)
        return fail(fault, -EIO, "cannot lock %s: %s", lock, strerror(errno));
    exchange->transport = (struct transport){exchange->remote, exchange->directory, by_rclone};
    await_abandoned_round(exchange->directory);
    TRY(transfer_tidy(exchange->directory, fault));
    return transport_mirror(&exchange->transport, fault);
}

static int count_moved(struct exchange *exchange, const char *const *names, size_t count,
                       struct fault *fault)
{
    for (size_t i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 2];
        struct stat status;
        snprintf(path, sizeof path, "%s/%s", exchange->directory, names[i]);
        if (stat(path, &status) < 0)
            return fail(fault, -EIO, "the remote has lost its object %s", names[i]);
        exchange->objects++;
        exchange->bytes += status.st_size;
    }
    return 0;
}

/* Data goes before its keys, and all of those before any root. */
static int move_objects(struct exchange *exchange, const json_t *objects, bool upload,
                        struct fault *fault)
{
    size_t count = json_array_size(objects);
    AUTO_FREE const char **names = calloc(count + 1, sizeof(char *));
    for (size_t i = 0; names && i < count; i++)
        names[i] = json_string_value(json_array_get(objects, i));
    for (size_t done = 0, step; done < count; done += step) {
        if (!names || !names[done])
            return fail(fault, -ENOMEM, "out of memory");
        if (progress_report(progress_begin(), upload ? "sending" : "fetching", done, count) < 0)
            return fail(fault, -ECANCELED, "interrupted; the next run goes on from here");
        step = upload && !strstr(names[done], ROOT_SUFFIX) ? 1 : count - done;
        TRY((upload ? transport_upload : transport_download)(&exchange->transport, names + done,
                                                             step, fault));
        TRY(count_moved(exchange, names + done, step, fault));
    }
    return 0;
}

static json_t *make_request(const char *operation, const char *directory, char *const *saves)
{
    char machine[HOST_NAME_MAX + 1] = "";
    if (gethostname(machine, sizeof machine - 1) < 0 || !machine[0] ||
        machine[strcspn(machine, "/")] || machine[0] == '.')
        snprintf(machine, sizeof machine, "elsewhere");
    json_t *request = json_pack("{ss so so s[]}", "op", operation, "exchange", json_text(directory),
                                "machine", json_text(machine), "saves");
    for (; saves && *saves; saves++) {
        /* A save's path stands for its name. */
        for (size_t length = strlen(*saves); length > 1 && (*saves)[length - 1] == '/';)
            (*saves)[--length] = '\0';
        json_array_append_new(json_object_get(request, "saves"), json_text(basename(*saves)));
    }
    return request;
}

static void note_ignored(json_t *ignored, const json_t *round)
{
    json_t *names = json_object_get(round, "ignored");
    for (size_t i = 0; i < json_array_size(names); i++)
        complain("ignored the remote's object %s, which is damaged or unfinished; delete it there, "
                 "and push again",
                 json_string_value(json_array_get(names, i)));
    json_array_extend(ignored, names);
}

int exchange_run(struct site *site, const char *operation, const char *remote, char *const *saves,
                 json_t **result, struct fault *fault)
{
    AUTO(exchange_close) struct exchange exchange = {.lock = -1};
    TRY(exchange_open(&exchange, site, remote, fault));
    AUTO_JSON json_t *request = make_request(operation, exchange.directory, saves);
    bool pushing = strcmp(operation, "push") == 0;
    AUTO_JSON json_t *ignored = json_array();
    for (;;) {
        AUTO_JSON json_t *round = NULL;
        TRY(site_call(site, request, &round, fault));
        int error = move_objects(&exchange, json_object_get(round, "objects"), pushing, fault);
        progress_end();
        note_ignored(ignored, round);
        if (pushing || truth_of(round, "done"))
            remove_data(&exchange);
        TRY(error);
        if (!truth_of(round, "done"))
            continue;
        *result =
            json_pack("{sO sO sO sI sI}", "saves", json_object_get(round, "saves"), "ignored",
                      ignored, "lost_checkpoints", json_object_get(round, "lost_checkpoints"),
                      "objects", (json_int_t)exchange.objects, "bytes", (json_int_t)exchange.bytes);
        return *result ? 0 : -ENOMEM;
    }
}

static void print_outcome(const json_t *save, bool pushing)
{
    const char *name = text_of(save, "name"), *local = text_of(save, "local"),
               *outcome = text_of(save, "outcome");
    if (strcmp(outcome, "diverged") == 0 && pushing)
        say("%s: it has moved on here and elsewhere; the remote keeps both, and 'tractfs pull' "
            "fetches the other",
            name);
    else if (strcmp(outcome, "diverged") == 0)
        say("%s: it has moved on in two places, so both are kept; the remote's is %s", name, local);
    else if (strcmp(outcome, "behind") == 0)
        say("%s: the remote has another state too; 'tractfs pull' fetches it", name);
    else
        say("%s: %s", local, strcmp(outcome, "unchanged") == 0 ? "up to date" : outcome);
}

/* Then the remote may have a later state than the one that a pull has brought. */
static bool ignored_a_root(const json_t *result)
{
    const json_t *ignored = json_object_get(result, "ignored");
    for (size_t i = 0; i < json_array_size(ignored); i++)
        if (strstr(json_string_value(json_array_get(ignored, i)), ROOT_SUFFIX))
            return true;
    return false;
}

static int transfer(struct invocation *invocation, bool pushing)
{
    struct fault *fault = &invocation->fault;
    SITE(site);
    AUTO_JSON json_t *result = NULL;
    TRY(site_find(&site, invocation->operands[0], fault));
    TRY(site_open(&site, pushing ? SITE_WRITES_IF_ALLOWED : SITE_WRITES, fault));
    TRY(exchange_run(&site, invocation->command->name, invocation->operands[1],
                     invocation->operands + 2, &result, fault));
    TRY(site_close(&site, fault));
    uint64_t lost = number_of(result, "lost_checkpoints");
    if (lost)
        complain("left out %s that the remote has only part of; a push from a store that has all "
                 "of it mends that",
                 counted(lost, "checkpoint").text);
    int status = lost || (!pushing && ignored_a_root(result)) ? EXIT_FAILURE : EXIT_SUCCESS;
    if (invocation->flags[FLAG_JSON]) {
        print_json(result);
        return status;
    }
    const json_t *saves = json_object_get(result, "saves");
    for (size_t i = 0; i < json_array_size(saves); i++)
        print_outcome(json_array_get(saves, i), pushing);
    say("%s %s in %s", pushing ? "Sent" : "Fetched", human_size(number_of(result, "bytes")).text,
        counted(number_of(result, "objects"), "object").text);
    return status;
}

int command_push(struct invocation *invocation)
{
    return transfer(invocation, true);
}

int command_pull(struct invocation *invocation)
{
    return transfer(invocation, false);
}
