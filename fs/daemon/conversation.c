#include "fs/daemon/conversation.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "fs/text/json_text.h"

#define REPORT_INTERVAL (100 * MILLISECOND)
#define PACKET_DATA_SIZE sizeof((struct control_packet){0}.data)
#define ITEMS_HELD_MAX (8 * PACKET_DATA_SIZE)
/* Other users can start operations and never hear them out, so they get only so many threads. */
#define GUEST_THREADS_MAX 32

static atomic_uint guest_threads;

static bool note_progress(struct progress *progress, const char *phase, uint64_t done,
                          uint64_t total)
{
    struct conversation *conversation = (struct conversation *)progress;
    LOCKED(&conversation->lock);
    conversation->phase = phase;
    conversation->done = done;
    conversation->total = total;
    return !conversation->cancelled && !conversation->server->leaving;
}

static int hold_items(struct item_stream *stream, struct view text)
{
    struct conversation *conversation = list_item(stream, struct conversation, stream);
    struct bytes *items = &conversation->items;
    LOCKED(&conversation->lock);
    while (items->size >= ITEMS_HELD_MAX && !conversation->cancelled)
        pthread_cond_wait(&conversation->changed, &conversation->lock);
    if (conversation->cancelled || conversation->server->leaving)
        return -ECANCELED;
    bytes_put(items, text.data, text.size);
    if (items->size >= PACKET_DATA_SIZE)
        pthread_cond_broadcast(&conversation->changed);
    return bytes_status(items);
}

static void cancel(struct conversation *conversation)
{
    LOCKED(&conversation->lock);
    conversation->cancelled = true;
    pthread_cond_broadcast(&conversation->changed);
}

void conversation_init(struct conversation *conversation, struct server *server)
{
    *conversation = (struct conversation){
        .progress = {note_progress}, .stream = {hold_items}, .server = server};
    pthread_mutex_init(&conversation->lock, NULL);
    pthread_cond_init(&conversation->changed, NULL);
}

static void forget_request(struct conversation *conversation)
{
    if (conversation->running)
        pthread_join(conversation->thread, NULL);
    conversation->running = false;
    if (conversation->is_guest)
        guest_threads--;
    conversation->is_guest = false;
    upload_close(&conversation->upload);
    bytes_free(&conversation->items);
    json_decref(TAKE(conversation->request));
    free(TAKE(conversation->answer));
    free(TAKE(conversation->at));
}

bool conversation_is_slow_to_end(const struct conversation *conversation)
{
    return conversation->running;
}

void conversation_end(struct conversation *conversation)
{
    cancel(conversation);
    forget_request(conversation);
    if (conversation->context.frozen)
        save_thaw(conversation->server->store, conversation->context.frozen);
    bytes_free(&conversation->question);
    pthread_cond_destroy(&conversation->changed);
    pthread_mutex_destroy(&conversation->lock);
}

static void *run(void *context)
{
    struct conversation *conversation = context;
    struct fault fault = {""};
    AUTO_JSON json_t *result = NULL;
    int error = operation_run(&conversation->context, conversation->request, &result, &fault);
    notices_deliver(conversation->server);
    AUTO_JSON json_t *reply = json_pack("{si so sO?}", "error", error, "message",
                                        json_text(fault.text), "result", result);
    char *answer = json_dumps(reply, JSON_COMPACT);
    LOCKED(&conversation->lock);
    conversation->answer = answer;
    conversation->answer_size = answer ? strlen(answer) : 0;
    conversation->finished = true;
    pthread_cond_broadcast(&conversation->changed);
    return NULL;
}

/* An operation that gets no thread runs to its end in the handler, and answers all at once. */
static bool needs_thread(const struct conversation *conversation, bool streams)
{
    return streams ||
           (conversation->context.privileged && operation_is_long(conversation->request));
}

static int begin(struct conversation *conversation, const struct caller *caller,
                 struct node *directory)
{
    struct bytes *question = &conversation->question;
    conversation->request = json_loadb((const char *)question->data, question->size, 0, NULL);
    bytes_free(question);
    if (!conversation->request)
        return -EBADMSG;
    TRY(node_path(conversation->server->store, directory, &conversation->at));
    uint64_t frozen = conversation->context.frozen;
    conversation->context = conversation->mount ? context_in(conversation->mount, caller)
                                                : context_for(conversation->server, caller);
    conversation->context.at = conversation->at;
    conversation->context.progress = &conversation->progress;
    conversation->context.frozen = frozen;
    conversation->cancelled = conversation->finished = false;
    conversation->answered = 0;
    conversation->phase = NULL;
    bool streams = json_is_true(json_object_get(conversation->request, "stream"));
    if (!needs_thread(conversation, streams)) {
        run(conversation);
        return 0;
    }
    conversation->is_guest = !conversation->context.privileged;
    if (conversation->is_guest && guest_threads++ >= GUEST_THREADS_MAX)
        return -EUSERS;
    if (streams)
        conversation->context.stream = &conversation->stream;
    if (!conversation->is_guest && json_is_true(json_object_get(conversation->request, "upload"))) {
        TRY(upload_open(&conversation->upload));
        conversation->context.upload = &conversation->upload;
    }
    TRY(-pthread_create(&conversation->thread, NULL, run, conversation));
    conversation->running = true;
    return 0;
}

/* With the lock held. */
static void send_items(struct conversation *conversation, struct control_packet *heard)
{
    struct bytes *items = &conversation->items;
    heard->kind = HEAR_ITEMS;
    heard->size = least(PACKET_DATA_SIZE, items->size);
    memcpy(heard->data, items->data, heard->size);
    items->size -= heard->size;
    memmove(items->data, items->data + heard->size, items->size);
    pthread_cond_broadcast(&conversation->changed);
}

/* With the lock held. */
static void send_progress(const struct conversation *conversation, struct control_packet *heard)
{
    heard->kind = HEAR_PROGRESS;
    heard->done = conversation->done;
    heard->total = conversation->total;
    snprintf(heard->data, PACKET_DATA_SIZE, "%s",
             conversation->phase ? conversation->phase : "waiting");
    heard->size = strlen(heard->data) + 1;
}

/* Waits a moment for the operation. Unless it has finished and all its items are heard, gives some
 * of those or says how far it is, and returns true. */
static bool send_news(struct conversation *conversation, bool waits, struct control_packet *heard)
{
    struct timespec limit = clock_timespec(steady_now() + REPORT_INTERVAL);
    LOCKED(&conversation->lock);
    int timed_out = !waits;
    while (!conversation->finished && conversation->items.size < PACKET_DATA_SIZE && !timed_out)
        timed_out = pthread_cond_clockwait(&conversation->changed, &conversation->lock,
                                           CLOCK_MONOTONIC, &limit);
    if (conversation->items.size > 0)
        send_items(conversation, heard);
    else if (!conversation->finished)
        send_progress(conversation, heard);
    else
        return false;
    return true;
}

static int continue_answer(struct conversation *conversation, const struct control_packet *said,
                           struct control_packet *heard)
{
    bool is_uploading = conversation->upload.is_open && said->size;
    /* This fails only if the operation has ended, and then the answer says why. */
    if (is_uploading && said->kind == SAY_MORE)
        upload_write(&conversation->upload, (struct view){(const uint8_t *)said->data, said->size});
    if (send_news(conversation, !is_uploading, heard))
        return 0;
    if (!conversation->answer)
        return -ENOMEM;
    heard->size = least(sizeof heard->data, conversation->answer_size - conversation->answered);
    memcpy(heard->data, conversation->answer + conversation->answered, heard->size);
    conversation->answered += heard->size;
    heard->kind = conversation->answered == conversation->answer_size ? HEAR_LAST : HEAR_PART;
    if (heard->kind == HEAR_LAST)
        forget_request(conversation);
    return 0;
}

static int respond(struct conversation *conversation, const struct caller *caller,
                   struct node *directory, const struct control_packet *said,
                   struct control_packet *heard)
{
    if (said->protocol != CONTROL_PROTOCOL || said->size > sizeof said->data ||
        said->kind > SAY_CANCEL)
        return -EPROTO;
    if (!loop_step_aside())
        return -ESHUTDOWN;
    if (said->kind == SAY_MORE || said->kind == SAY_CANCEL) {
        if (!conversation->request || caller->uid != conversation->context.caller.uid)
            return -EBADMSG;
        if (said->kind == SAY_CANCEL)
            cancel(conversation);
        return continue_answer(conversation, said, heard);
    }
    cancel(conversation);
    forget_request(conversation);
    if (conversation->question.size + said->size > CONTROL_LARGEST_REQUEST)
        return -E2BIG;
    bytes_put(&conversation->question, said->data, said->size);
    TRY(bytes_status(&conversation->question));
    if (said->kind == SAY_PART)
        return 0;
    int error = begin(conversation, caller, directory);
    if (error)
        forget_request(conversation);
    TRY(error);
    return continue_answer(conversation, said, heard);
}

int conversation_hear(struct conversation *conversation, const struct caller *caller,
                      struct node *directory, const struct control_packet *said,
                      struct control_packet *heard)
{
    if (atomic_exchange(&conversation->busy, true))
        return -EBUSY;
    *heard = (struct control_packet){CONTROL_PROTOCOL, HEAR_PROGRESS, .size = 0};
    int error = respond(conversation, caller, directory, said, heard);
    conversation->busy = false;
    return error;
}

bool conversation_hear_socket(struct conversation *conversation, const struct caller *caller,
                              int socket)
{
    struct control_packet said, heard;
    if (TEMP_FAILURE_RETRY(recv(socket, &said, sizeof said, 0)) != sizeof said)
        return false;
    int error = conversation_hear(conversation, caller, node_top(conversation->server->store),
                                  &said, &heard);
    if (error)
        heard = (struct control_packet){CONTROL_PROTOCOL, HEAR_ERROR, .done = -error};
    /* A command reads each reply before it says more, so there is never a reason to wait. */
    return send(socket, &heard, CONTROL_HEADER_SIZE + heard.size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}
