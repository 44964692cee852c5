/* What diff.c shares with the other files here. */
#ifndef TRACTFS_DIFF_H
#define TRACTFS_DIFF_H

#include "core/index/entry.h"
#include "core/saves.h"

/* The entry may be NULL, for a path that does not exist. */
struct path_info describe_path(const struct entry *entry);

/* 1 if both are there, with one type and the same bytes, else 0. Any two directories pass. */
int same_content(struct blobs *blobs, const struct entry *a, const struct entry *b);

/* As save_diff at one path of two roots, which both may lack. Paths are from the top. */
int roots_diff_at(struct blobs *blobs, const struct entry *before, const struct entry *after,
                  const char *path, difference_visitor *visit, void *context);

#endif
