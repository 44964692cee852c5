#include "fs/cli/answer.h"

#include <stdio.h>
#include <string.h>

#include "fs/cli/terminal.h"

static int hear(struct item_stream *stream, struct view text)
{
    struct answer *answer = (struct answer *)stream;
    if (!answer->error)
        answer->error = spool_write(&answer->spool, text);
    return answer->error;
}

void answer_init(struct answer *answer)
{
    *answer = (struct answer){.stream = {hear}, .spool = spool_new(&answer->cause)};
}

void answer_free(struct answer *answer)
{
    spool_free(&answer->spool);
    json_decref(answer->result);
}

void answer_rewind(struct answer *answer)
{
    if (!answer->error)
        answer->error = spool_rewind(&answer->spool);
}

int answer_status(const struct answer *answer, struct fault *fault)
{
    return answer->error ? fail(fault, answer->error, "%s", answer->cause.text) : 0;
}

/* Gives the next line if it is an item of the array under `key`. */
static bool peek_item(struct answer *answer, const char *key, struct view *line)
{
    if (answer->error)
        return false;
    int found = spool_peek(&answer->spool, line);
    if (found < 0)
        answer->error = found;
    size_t length = strlen(key);
    return found > 0 && line->size > length && memcmp(line->data, key, length) == 0 &&
           line->data[length] == ' ';
}

/* NULL if the array has no more. */
static json_t *take_item(struct answer *answer, const char *key)
{
    struct view line;
    if (!peek_item(answer, key, &line))
        return NULL;
    size_t start = strlen(key) + 1;
    json_error_t why;
    json_t *item = json_loadb((const char *)line.data + start, line.size - start, 0, &why);
    spool_pass(&answer->spool, line);
    if (!item)
        answer->error = fail(&answer->cause, -EPROTO, "cannot read the answer: %s",
                             why.text[0] ? why.text : strerror(ENOMEM));
    return item;
}

struct items items_of(struct answer *answer, const char *key)
{
    return (struct items){.answer = answer, .key = key};
}

void items_free(struct items *items)
{
    json_decref(TAKE(items->item));
}

bool items_next(struct items *items)
{
    items_free(items);
    items->item = take_item(items->answer, items->key);
    if (!items->item)
        return false;
    items->count++;
    return true;
}

/* Whether the next line belongs to one of this object's arrays. */
static bool has_streamed_items(struct answer *answer, json_t *object)
{
    const char *key;
    json_t *value;
    struct view line;
    json_object_foreach (object, key, value)
        if (json_is_array(value) && peek_item(answer, key, &line))
            return true;
    return false;
}

static void start_line(const char *after, unsigned depth)
{
    printf("%s\n%*s", after, (int)(JSON_INDENTATION * depth), "");
}

static void print_object(struct answer *answer, json_t *object, unsigned depth);

static void print_array(struct answer *answer, const char *key, unsigned depth)
{
    AUTO_ITEMS struct items items = items_of(answer, key);
    putchar('[');
    while (items_next(&items)) {
        start_line(items.count > 1 ? "," : "", depth + 1);
        print_object(answer, items.item, depth + 1);
    }
    if (items.count > 0)
        start_line("", depth);
    putchar(']');
}

static void print_object(struct answer *answer, json_t *object, unsigned depth)
{
    if (!has_streamed_items(answer, object)) {
        print_json_part(object, depth);
        return;
    }
    const char *key, *separator = "{";
    json_t *value;
    json_object_foreach (object, key, value) {
        start_line(separator, depth + 1);
        separator = ",";
        printf("\"%s\": ", key);
        if (json_is_array(value))
            print_array(answer, key, depth + 1);
        else
            print_json_part(value, depth + 1);
    }
    start_line("", depth);
    putchar('}');
}

void answer_print_json(struct answer *answer)
{
    print_object(answer, answer->result, 0);
    putchar('\n');
}
