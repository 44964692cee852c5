#include "tests/library/support/check.h"

#include <stdio.h>

#define TESTS_MAX 100

static struct test {
    const char *name;
    void (*run)(void);
} tests[TESTS_MAX];
static size_t test_count, running;
static const char *directory;

void test_add(const char *name, void (*run)(void))
{
    CHECK(test_count < TESTS_MAX);
    tests[test_count++] = (struct test){name, run};
}

void give_up(const char *file, int line, const char *what)
{
    printf("%s:%d: FAILED %s: %s\n", file, line, tests[running].name, what);
    fflush(stdout);
    _Exit(1);
}

void check_code(const char *file, int line, int code, int wanted, const char *words)
{
    if (code == wanted && (!words || strstr(tractfs_message(), words)))
        return;
    char what[2048];
    snprintf(what, sizeof what, "code %d, not %d; the last message is: %s", code, wanted,
             tractfs_message());
    give_up(file, line, what);
}

struct path scratch(const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%u-%s", directory, (unsigned)running, name);
    return path;
}

tractfs_store *open_store(const char *name, uint64_t flags)
{
    tractfs_store *store;
    tractfs_options options = {.struct_size = sizeof options, .flags = flags};
    OK(tractfs_open(scratch(name).text, &options, &store));
    return store;
}

tractfs_game *game_of(tractfs_store *store, const char *name)
{
    tractfs_game *game;
    OK(tractfs_open_game(store, name, &game));
    return game;
}

int put_text(tractfs_game *game, const char *area, const char *text)
{
    return tractfs_put(game, area, text, strlen(text));
}

bool has_bytes(tractfs_game *game, const char *area, const void *data, size_t size)
{
    void *got;
    size_t got_size;
    bool is_same = tractfs_get(game, area, &got, &got_size) == TRACTFS_OK && got_size == size &&
                   memcmp(got, data, size) == 0;
    tractfs_free(got);
    return is_same;
}

bool has_text(tractfs_game *game, const char *area, const char *text)
{
    if (!text)
        return tractfs_stat(game, area, NULL, NULL) == TRACTFS_NOT_FOUND;
    return has_bytes(game, area, text, strlen(text));
}

bool has_names(tractfs_list *list, const char *names)
{
    char joined[16 * KIB] = "";
    for (size_t i = 0; i < tractfs_list_count(list); i++)
        snprintf(joined + strlen(joined), sizeof joined - strlen(joined), "%s%s", i ? "," : "",
                 tractfs_list_item(list, i)->name);
    tractfs_free(list);
    if (strcmp(joined, names) != 0)
        printf("the list has: %s\n", joined);
    return strcmp(joined, names) == 0;
}

bool has_slots(tractfs_game *game, const char *names)
{
    tractfs_list *slots;
    OK(tractfs_list_slots(game, &slots));
    return has_names(slots, names);
}

static uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 33;
}

void fill_noise(void *out, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = (uint8_t)(next_random(&seed) >> 20);
}

void fill_text(void *out, size_t size, uint64_t seed)
{
    static const char *const words[] = {"meadow ", "crater ", "oak ",   "river\n",
                                        "stone ",  "wolf ",   "chest ", "7 "};
    for (size_t at = 0; at < size;)
        for (const char *word = words[next_random(&seed) % 8]; *word && at < size; word++)
            ((char *)out)[at++] = *word;
}

int main(int count, char **words)
{
    if (count != 2 && count != 3) {
        printf("usage: %s DIRECTORY [TEST]\n", words[0]);
        return 2;
    }
    directory = words[1];
    for (running = 0; running < test_count; running++) {
        if (count == 3 && strcmp(words[2], tests[running].name) != 0)
            continue;
        tests[running].run();
        printf("ok %s\n", tests[running].name);
        fflush(stdout);
    }
    return 0;
}
