#include "core/library/lists.h"

#include <string.h>

struct tractfs_list {
    size_t count;
    tractfs_item items[]; /* and then the text */
};

size_t tractfs_list_count(const tractfs_list *list)
{
    return list ? list->count : 0;
}

const tractfs_item *tractfs_list_item(const tractfs_list *list, size_t position)
{
    return position < tractfs_list_count(list) ? &list->items[position] : NULL;
}

void list_draft_free(struct list_draft *draft)
{
    ARRAY_FREE(&draft->entries);
    bytes_free(&draft->text);
}

int list_draft_add(struct list_draft *draft, tractfs_item item)
{
    const char *title = item.title ? item.title : "";
    bytes_put(&draft->text, item.name, strlen(item.name) + 1);
    bytes_put(&draft->text, title, strlen(title) + 1);
    TRY(bytes_status(&draft->text));
    return ARRAY_ADD(&draft->entries, &item);
}

int list_draft_finish(const struct list_draft *draft, tractfs_list **list)
{
    size_t count = draft->entries.count;
    tractfs_list *made = malloc(sizeof *made + count * sizeof(tractfs_item) + draft->text.size);
    if (!made)
        return -ENOMEM;
    made->count = count;
    char *text = (char *)&made->items[count];
    if (count)
        memcpy(text, draft->text.data, draft->text.size);
    for (size_t i = 0; i < count; i++) {
        made->items[i] = draft->entries.items[i];
        made->items[i].name = text;
        text += strlen(text) + 1;
        made->items[i].title = text;
        text += strlen(text) + 1;
    }
    *list = made;
    return 0;
}

void list_sort_by_name(tractfs_list *list)
{
    array_sort(list->items, list->count, sizeof(tractfs_item), order_strings);
}
