/* What is wrong with a tracked save, for a person: an array of {"kind", "message", "remedy"}. */
#ifndef TRACTFS_PROBLEMS_H
#define TRACTFS_PROBLEMS_H

#include "fs/text/json_text.h"

#include <stdbool.h>

enum problem {
    PROBLEM_MISSING,      /* a tracked directory is not there */
    PROBLEM_UNPLUGGED,    /* nor is its drive */
    PROBLEM_EMPTIED,      /* it is there, and none of its files are */
    PROBLEM_FRESH_START,  /* and new ones have been made since */
    PROBLEM_UNREADABLE,   /* a file or directory is left out */
    PROBLEM_SET_ASIDE,    /* a file that the store lacks was renamed, to make way */
    PROBLEM_LINK,         /* what a link leads to is left out */
    PROBLEM_CHANGING,     /* the files never held still, so the store has an earlier state */
    PROBLEM_HALF_WRITTEN, /* so it has, but that differs only in what is still being written */
    PROBLEM_UNFINISHED,   /* a write-out that was cut short cannot be settled yet */
    PROBLEM_OVERTAKEN,    /* the game played on before it was, so its files stay */
    PROBLEM_POLLED,       /* there are no watches left for it */
    PROBLEM_FAILED        /* the store did not take the files */
};

/* Only the first few of a kind are kept. `problems` may be NULL. */
void problems_add(json_t *problems, enum problem kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void problems_drop(json_t *problems, enum problem kind);
/* Drops those that the next scan would find again. */
void problems_drop_recurring(json_t *problems);
const char *problem_remedy(enum problem kind);
/* The message of the first of that kind, or NULL. */
const char *problems_find(const json_t *problems, enum problem kind);

#endif
