#include "fs/cli/fields.h"

#include "fs/cli/terminal.h"
#include "fs/text/json_text.h"

void request_set(json_t *request, const char *key, const char *text)
{
    if (text && json_object_set_new(request, key, json_text(text)) != 0)
        out_of_memory();
}

const char *text_of(const json_t *object, const char *key)
{
    static char *recent[8];
    static size_t next;
    const json_t *string = json_object_get(object, key);
    if (!json_is_string(string))
        return "";
    next = (next + 1) % COUNT_OF(recent);
    free(recent[next]);
    recent[next] = json_text_bytes(string);
    if (!recent[next])
        out_of_memory();
    return recent[next];
}

uint64_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool truth_of(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}
