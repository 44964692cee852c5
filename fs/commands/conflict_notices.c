/* The desktop notification that a conflict raises, once for as long as it lasts. */
#include <stdio.h>
#include <string.h>

#include "fs/commands/syncing.h"
#include "fs/system/notifications.h"

#define CONFLICT_TROUBLE "conflict"

struct subject {
    char text[PATH_MAX + NAME_MAX + 1];
};

static struct subject conflict_subject(const struct site *site, const char *save)
{
    struct subject subject;
    snprintf(subject.text, sizeof subject.text, "%s/%s", site->store_path, save);
    return subject;
}

void conflicts_notify(const struct site *site, const json_t *conflicts)
{
    json_for_each (conflict, conflicts) {
        char body[4 * PATH_MAX];
        AUTO_FREE char *save = quoted_for_shell(text_of(conflict, "save"));
        snprintf(body, sizeof body,
                 "%s was played here and on %s. Both saves are kept: 'tractfs sync' shows the "
                 "conflict, and 'tractfs resolve %s' settles it.",
                 text_of(conflict, "save"), text_of(json_object_get(conflict, "there"), "label"),
                 save);
        trouble_tell(CONFLICT_TROUBLE, conflict_subject(site, text_of(conflict, "save")).text,
                     "A game has moved on in two places", body);
    }
}

void conflict_note_over(const struct site *site, const char *save)
{
    trouble_clear(CONFLICT_TROUBLE, conflict_subject(site, save).text);
}

void conflicts_note_ended(const struct site *site, const json_t *result)
{
    json_for_each (save, json_object_get(result, "saves")) {
        const char *outcome = json_string_value(json_object_get(save, "outcome"));
        bool is_in_step = strcmp(outcome, "updated") == 0 || strcmp(outcome, "unchanged") == 0;
        json_for_each (conflict, json_object_get(result, "conflicts"))
            if (json_equal(json_object_get(conflict, "save"), json_object_get(save, "local")))
                is_in_step = false;
        if (is_in_step)
            conflict_note_over(site, text_of(save, "local"));
    }
}
