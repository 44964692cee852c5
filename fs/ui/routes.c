/* What the window answers. docs/window.md lists the same. */
#include <stdio.h>
#include <string.h>

#include "fs/cli/fields.h"
#include "fs/system/paths.h"
#include "fs/text/texts.h"
#include "fs/ui/jobs.h"
#include "fs/ui/page_files.h"

void set_content_type(struct evhttp_request *request, const char *type)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
}

/* It takes the value. */
static void send_json(struct evhttp_request *request, int status, json_t *value)
{
    AUTO_JSON json_t *owned = value;
    AUTO_FREE char *text = json_dumps(owned, JSON_COMPACT);
    set_content_type(request, "application/json");
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text ? text : "null");
    evhttp_send_reply(request, text ? status : HTTP_INTERNAL, NULL, NULL);
}

void refuse(struct evhttp_request *request, int status, const char *message)
{
    send_json(request, status, json_pack("{s{so}}", "error", "message", json_text(message)));
}

static const char *type_of(const char *name)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(strrchr(name, '.'), types[i][0]) == 0)
            return types[i][1];
    return "text/javascript; charset=utf-8";
}

/* The page's own files are the same for everyone, so they need no secret. */
static void send_page_file(struct evhttp_request *request, const char *name)
{
    for (const struct page_file *file = page_files; file->name; file++) {
        if (strcmp(file->name, name[0] ? name : "index.html") != 0)
            continue;
        set_content_type(request, type_of(file->name));
        evbuffer_add_reference(evhttp_request_get_output_buffer(request), file->data, file->size,
                               NULL, NULL);
        evhttp_send_reply(request, HTTP_OK, NULL, NULL);
        return;
    }
    refuse(request, HTTP_NOTFOUND, "there is no such page");
}

/* Those that the page needs. */
static const char *const reported_commands[] = {
    "adopt",   "autostart", "check", "config",  "diff",    "du",     "import", "list",
    "load",    "log",       "map",   "mount",   "note",    "pin",    "push",   "reclaim",
    "resolve", "rm",        "save",  "scan",    "show",    "status", "sync",   "timeline",
    "track",   "undelete",  "undo",  "unmount", "untrack", NULL};
static const char *const streamed_commands[] = {"events", "show", NULL};

/* The body's "words" are a command line, without "tractfs". */
static void run_command(struct window *window, struct evhttp_request *request, const json_t *body,
                        enum job_kind kind)
{
    const char *const *allowed = kind == JOB_REPORTED ? reported_commands : streamed_commands;
    const json_t *given = json_object_get(body, "words");
    AUTO_TEXTS struct texts words = {0};
    bool is_read =
        texts_from_json(&words, given) == 0 && words.count && words.count == json_array_size(given);
    while (is_read && *allowed && strcmp(*allowed, words.items[0]) != 0)
        allowed++;
    AUTO_FREE const char **arguments = calloc(words.count + 2, sizeof *arguments);
    if (!is_read || !*allowed || !arguments) {
        refuse(request, HTTP_BADREQUEST, "\"words\" must be a command that the window runs");
        return;
    }
    arguments[0] = window->program;
    memcpy(arguments + 1, words.items, words.count * sizeof *arguments);
    job_start(window, request, kind, arguments);
}

static void answer_run(struct window *window, struct evhttp_request *request, const json_t *body)
{
    run_command(window, request, body, JOB_REPORTED);
}

static void answer_stream(struct window *window, struct evhttp_request *request, const json_t *body)
{
    run_command(window, request, body, JOB_STREAMED);
}

static void answer_cancel(struct window *window, struct evhttp_request *request, const json_t *body)
{
    job_cancel(window, number_of(body, "job"));
    send_json(request, HTTP_OK, json_object());
}

static void answer_site(struct window *window, struct evhttp_request *request, const json_t *body)
{
    (void)body;
    send_json(request, HTTP_OK,
              json_pack("{so sb so}", "store", json_text(window->store), "default",
                        is_default_store(window->store), "save",
                        json_text_or_null(window->first_save.text)));
}

static void answer_folder(struct window *window, struct evhttp_request *request, const json_t *body)
{
    (void)window;
    struct fault fault = {"out of memory"};
    json_t *folder = NULL;
    if (folder_describe(text_of(body, "path"), &folder, &fault) < 0)
        refuse(request, STATUS_UNPROCESSABLE, fault.text);
    else
        send_json(request, HTTP_OK, folder);
}

static void answer_remotes(struct window *window, struct evhttp_request *request,
                           const json_t *body)
{
    (void)body;
    job_start(window, request, JOB_STREAMED,
              (const char *[]){"rclone", "listremotes", "--ask-password=false", NULL});
}

static const struct {
    const char *path;
    void (*answer)(struct window *window, struct evhttp_request *request, const json_t *body);
} calls[] = {{"/api/run", answer_run},       {"/api/stream", answer_stream},
             {"/api/cancel", answer_cancel}, {"/api/site", answer_site},
             {"/api/folder", answer_folder}, {"/api/remotes", answer_remotes}};

static void answer_call(struct window *window, struct evhttp_request *request, const char *path)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    size_t size = evbuffer_get_length(input);
    AUTO_JSON json_t *body =
        size ? json_loadb((const char *)evbuffer_pullup(input, -1), size, 0, NULL) : json_object();
    if (!json_is_object(body)) {
        refuse(request, HTTP_BADREQUEST, "the body must be a JSON object");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (strcmp(calls[i].path, path) == 0) {
            calls[i].answer(window, request, body);
            return;
        }
    }
    refuse(request, HTTP_NOTFOUND, "there is no such call");
}

void route(struct evhttp_request *request, void *context)
{
    struct window *window = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    enum evhttp_cmd_type method = evhttp_request_get_command(request);
    bool is_call = path && has_prefix(path, "/api/");
    guard_response(request);
    if (!request_is_from_page(request))
        refuse(request, STATUS_FORBIDDEN, "only the window's own page may ask");
    else if (is_call && !request_has_secret(request, &window->secrets))
        refuse(request, STATUS_UNAUTHORIZED, "the secret is missing or wrong");
    else if (method != (is_call ? EVHTTP_REQ_POST : EVHTTP_REQ_GET))
        refuse(request, HTTP_BADMETHOD, "calls are by POST, and the page's files by GET");
    else if (is_call)
        answer_call(window, request, path);
    else
        send_page_file(request, path && path[0] == '/' ? path + 1 : "");
}
