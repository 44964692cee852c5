/* Making the lists that the library gives out. Each is one block of memory, with its text. */
#ifndef TRACTFS_LISTS_H
#define TRACTFS_LISTS_H

#include "core/library/results.h"

/* Zeroed is empty. */
struct list_draft {
    ARRAY(tractfs_item) entries;
    struct bytes text; /* each item's name and title, with their NULs */
};

#define AUTO_DRAFT AUTO(list_draft_free)
void list_draft_free(struct list_draft *draft);

/* Copies the item and its text. The title may be NULL. */
int list_draft_add(struct list_draft *draft, tractfs_item item);
int list_draft_finish(const struct list_draft *draft, tractfs_list **list);
void list_sort_by_name(tractfs_list *list);

#endif
