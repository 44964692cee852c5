#include "core/saves/undo_scope.h"

#define SEPARATOR "//"

static int put(struct bytes *text, const char *before, const char *part)
{
    bytes_put(text, before, strlen(before));
    bytes_put(text, part, strlen(part));
    return text->size > PROPERTY_VALUE_MAX ? -E2BIG : bytes_status(text);
}

int undo_scope_of_paths(struct bytes *text, const struct path_list *paths)
{
    if (paths->count < 2)
        return paths->count ? put(text, "", paths->items[0]) : 0;
    for (size_t i = 0; i < paths->count; i++)
        TRY(put(text, i ? SEPARATOR : "/" SEPARATOR, paths->items[i]));
    return 0;
}

int undo_scope_of_box(struct bytes *text, const char *box, const char *dimension,
                      const char *directory)
{
    TRY(put(text, "/", box));
    TRY(put(text, " ", dimension));
    return put(text, SEPARATOR, directory);
}

/* Ends the text at the mark, and gives what follows that; NULL if it has none. */
static char *split(char *text, const char *mark)
{
    char *found = strstr(text, mark);
    if (!found)
        return NULL;
    *found = '\0';
    return found + strlen(mark);
}

int undo_scope_parse(const char *text, struct load_scope *scope)
{
    char *rest = scope->text = strdup(text);
    if (!rest)
        return -ENOMEM;
    if (*rest == '/') {
        char *head = rest + 1;
        rest = split(head, SEPARATOR);
        scope->dimension = split(head, " ");
        scope->box = scope->dimension ? head : NULL;
    }
    for (; rest && *rest; rest = split(rest, SEPARATOR))
        TRY(ARRAY_ADD(&scope->paths, &rest));
    return 0;
}

void load_scope_free(struct load_scope *scope)
{
    ARRAY_FREE(&scope->paths);
    free(scope->text);
}
