/* Which of the plain links are followed. */
#ifndef TRACTFS_LINKS_H
#define TRACTFS_LINKS_H

#include "fs/tracking/walk.h"

/* For an item whose plain side is a link. Gives NULL if it is to be stored as a link. One that is
 * followed for the first time joins the connection. */
int links_decide(struct walk *walk, const struct walk_item *item,
                 const struct followed_link **link);
/* Drops those that are no longer there. */
void links_prune(struct connection *connection);
/* Whether the plain link and the node hold the same text. */
bool link_equals_node(int directory, const char *name, struct store *store, struct node *node);
/* Whether a name may lead to the directory with that status. Another user's link may lead only to
 * their own, or a server's user could have root read and write any place. */
bool link_is_trusted(int directory, const char *name, const struct stat *target);

#endif
