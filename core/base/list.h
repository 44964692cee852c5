/* Circular, intrusive, doubly linked lists. A link that is in no list points at itself. */
#ifndef TRACTFS_LIST_H
#define TRACTFS_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct list {
    struct list *previous, *next;
};

#define list_item(link, type, member) ((type *)(void *)((char *)(link)-offsetof(type, member)))

/* The body may remove the link that it is visiting, and no other. */
#define list_for_each(link, head)                                                                  \
    for (struct list * (link) = (head)->next, *link##_after = (link)->next; (link) != (head);      \
         (link) = link##_after, link##_after = (link)->next)

static inline void list_init(struct list *link)
{
    link->previous = link->next = link;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *link)
{
    link->previous = head->previous;
    link->next = head;
    head->previous->next = link;
    head->previous = link;
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

#endif
