#include "fs/players/manifest_update.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "fs/games/manifest.h"
#include "fs/games/text_file.h"
#include "fs/system/paths.h"
#include "fs/system/processes.h"

#define ETAG_SIZE 256
#define STATUS_NOT_MODIFIED 304

struct download {
    char manifest[PATH_MAX];
    char etag[PATH_MAX + 16], body[PATH_MAX + 16], headers[PATH_MAX + 16];
};

struct response {
    long status;
    char etag[ETAG_SIZE];
};

const char *manifest_address(void)
{
    const char *given = getenv("TRACTFS_MANIFEST_URL");
    return given && given[0] ? given : MANIFEST_ADDRESS;
}

static void download_end(struct download *download)
{
    unlink(download->body);
    unlink(download->headers);
}

static int count_game(void *count, struct manifest_entry *entry)
{
    *(size_t *)count += entry->patterns.count || entry->steam_id;
    return 0;
}

/* A server's error page may well be YAML too. */
static int check_manifest(const char *path, struct fault *fault)
{
    size_t games = 0;
    TRY(manifest_read(path, count_game, &games, fault));
    return games ? 0 : fail(fault, -EINVAL, "it lists no games");
}

/* With no value, curl sends no such header. A copy that is lost or damaged must be sent again. */
static void make_condition(const struct download *download, char *header, size_t size)
{
    AUTO_FREE char *etag = NULL;
    bool is_known = text_file_read(download->etag, MIB, &etag, NULL) == 0 &&
                    check_manifest(download->manifest, NULL) == 0;
    snprintf(header, size, "If-None-Match: %.*s", is_known ? (int)strcspn(etag, "\r\n") : 0,
             is_known ? etag : "");
}

/* After a redirect there are several responses, and the last counts. */
static int read_response(const char *path, struct response *response, struct fault *fault)
{
    AUTO_FREE char *text = NULL;
    TRY(text_file_read(path, MIB, &text, fault));
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
        const char *value = line + strcspn(line, " :");
        value += strspn(value, " :\t");
        if (has_prefix(line, "HTTP/"))
            *response = (struct response){.status = strtol(value, NULL, 10)};
        else if (strncasecmp(line, "etag:", strlen("etag:")) == 0 && strlen(value) < ETAG_SIZE)
            snprintf(response->etag, sizeof response->etag, "%s", value);
    }
    return 0;
}

static int fetch(const struct download *download, struct response *response, struct fault *fault)
{
    char condition[ETAG_SIZE + 32], most[32];
    struct fault said;
    make_condition(download, condition, sizeof condition);
    snprintf(most, sizeof most, "%zu", (size_t)MANIFEST_SIZE_MAX);
    /* clang-format off */
    const char *arguments[] = {
        "curl", "--silent", "--show-error", "--fail", "--location", "--compressed", "--globoff",
        "--connect-timeout", "20", "--speed-limit", "1000", "--speed-time", "30",
        "--max-filesize", most, "--header", condition,
        "--dump-header", download->headers, "--output", download->body,
        "--url", manifest_address(), NULL};
    /* clang-format on */
    int status = process_run(arguments, &said);
    if (status == -ENOENT)
        return fail(fault, status,
                    "curl is not installed; install it, or download the file yourself and give it "
                    "with --manifest FILE");
    if (status)
        return fail(fault, -ECOMM, "%s", said.text);
    return read_response(download->headers, response, fault);
}

/* The old ETag goes first, so that it never stands for another copy. */
static int install(const struct download *download, const char *etag, struct fault *fault)
{
    AUTO_CLOSE int file = open(download->body, O_RDONLY | O_CLOEXEC);
    unlink(download->etag);
    if (file < 0 || fsync(file) < 0 || rename(download->body, download->manifest) < 0)
        return fail(fault, -errno, "cannot write %s: %s", download->manifest, strerror(errno));
    return etag[0] ? text_file_write(download->etag, etag, fault) : 0;
}

static int update(struct fault *fault)
{
    char directory[PATH_MAX];
    struct response response = {0};
    struct fault cause;
    TRY(default_path("", directory, fault));
    TRY(make_directories(directory, fault));
    char lock_path[PATH_MAX + 32];
    snprintf(lock_path, sizeof lock_path, "%s/manifest.lock", directory);
    AUTO_CLOSE int lock = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    flock(lock, LOCK_EX);

    AUTO(download_end) struct download download = {0};
    TRY(manifest_own_path(download.manifest, fault));
    snprintf(download.etag, sizeof download.etag, "%s.etag", download.manifest);
    snprintf(download.body, sizeof download.body, "%s.download", download.manifest);
    snprintf(download.headers, sizeof download.headers, "%s.headers", download.manifest);
    TRY(fetch(&download, &response, fault));
    if (response.status == STATUS_NOT_MODIFIED) {
        /* Its time says that it is no older than Ludusavi's copy. */
        utimensat(AT_FDCWD, download.manifest, NULL, 0);
        return 0;
    }
    if (check_manifest(download.body, &cause) < 0)
        return fail(fault, -EINVAL, "what came is not a manifest: %s", cause.text);
    TRY(install(&download, response.etag, fault));
    return 1;
}

int manifest_update(struct fault *fault)
{
    struct fault cause = {""};
    int result = update(&cause);
    if (result >= 0)
        return result;
    return fail(fault, result, "cannot update the manifest from %s: %s", manifest_address(),
                cause.text[0] ? cause.text : fault_reason(result));
}
