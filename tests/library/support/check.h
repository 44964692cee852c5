/* What the library's tests share. They use only <tractfs.h>, ISO C and pthreads, so that the same
 * programs run on Windows, where there is no cmocka.
 *
 * A program takes an empty directory, and perhaps the name of one test. */
#ifndef TRACTFS_CHECK_H
#define TRACTFS_CHECK_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "core/tractfs.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

void test_add(const char *name, void (*run)(void));

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        test_add(#name, name);                                                                     \
    }                                                                                              \
    static void name(void)

/* A failure ends the program. */
_Noreturn void give_up(const char *file, int line, const char *what);
void check_code(const char *file, int line, int code, int wanted, const char *words);

#define CHECK(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define OK(call) check_code(__FILE__, __LINE__, (call), TRACTFS_OK, NULL)
/* The message must have the words. */
#define FAILS(code, words, call) check_code(__FILE__, __LINE__, (call), (code), (words))

struct path {
    char text[1024];
};

/* A path of this test's own, which does not exist at first. */
struct path scratch(const char *name);
/* Opens or makes the store scratch(name). */
tractfs_store *open_store(const char *name, uint64_t flags);
tractfs_game *game_of(tractfs_store *store, const char *name);

int put_text(tractfs_game *game, const char *area, const char *text);
/* With NULL, whether there is no such area. */
bool has_text(tractfs_game *game, const char *area, const char *text);
bool has_bytes(tractfs_game *game, const char *area, const void *data, size_t size);
/* Whether the list's names, joined by commas, are these. It frees the list. */
bool has_names(tractfs_list *list, const char *names);
bool has_slots(tractfs_game *game, const char *names);

/* Bytes that do not compress, and words that do. */
void fill_noise(void *out, size_t size, uint64_t seed);
void fill_text(void *out, size_t size, uint64_t seed);

#endif
