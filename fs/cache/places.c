#include "fs/cache/places.h"

#include <math.h>
#include <search.h>
#include <string.h>

#define PLACES_MAX 16384

void places_init(struct places *places, const struct juice_constants *constants)
{
    *places = (struct places){.constants = *constants};
    list_init(&places->all);
}

void places_destroy(struct places *places)
{
    tdestroy(places->by_path, free);
}

/* A place begins with its path. */
static int order_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct place *places_find(const struct places *places, const char *path)
{
    struct place **found = tfind(&path, &places->by_path, order_paths);
    return found ? *found : NULL;
}

struct place *places_get(struct places *places, const char *path)
{
    struct place *known = places_find(places, path);
    if (known)
        return known;
    size_t size = strlen(path) + 1;
    AUTO_FREE struct place *place = malloc(sizeof *place + size);
    if (!place)
        return NULL;
    *place = (struct place){.path = memcpy(place + 1, path, size), .distance = INFINITY};
    grid_parse(path, &place->cell);
    if (!tsearch(place, &places->by_path, order_paths))
        return NULL;
    list_append(&places->all, &place->link);
    places->count++;
    return TAKE(place);
}

void places_trim(struct places *places)
{
    for (unsigned bar = 0; places->count > PLACES_MAX && bar < 1000000000; bar = bar * 4 + 1) {
        places_for_each (link, places) {
            struct place *place = PLACE(link);
            if (places->count <= PLACES_MAX - PLACES_MAX / 8 || place->engagement > bar ||
                place->node || place->wanted || place->arrived_at || place->anchor)
                continue;
            tdelete(place, &places->by_path, order_paths);
            list_remove(link);
            places->count--;
            free(place);
        }
    }
}

bool paths_share_save(const char *a, const char *b)
{
    size_t length = strcspn(a, "/");
    return strncmp(a, b, length) == 0 && (b[length] == '/' || !b[length]);
}

struct place *places_player(const struct places *places, const char *path)
{
    places_for_each (link, places)
        if (PLACE(link)->arrived_at && paths_share_save(path, PLACE(link)->path))
            return PLACE(link);
    return NULL;
}

struct place *places_anchor(const struct places *places, const char *path)
{
    places_for_each (link, places)
        if (PLACE(link)->anchor && paths_share_save(path, PLACE(link)->path))
            return PLACE(link);
    return NULL;
}

static double seconds(int64_t time)
{
    return (double)time / SECOND;
}

struct interest place_interest(const struct places *places, const struct place *place, int64_t now)
{
    double distance = place->distance;
    double engagement = place->engagement;
    double away = INFINITY;
    if (place->arrived_at) {
        distance = 0;
        away = 0;
        engagement += seconds(now - place->arrived_at);
    } else if (place->left_at) {
        away = seconds(now - place->left_at);
    }
    return (struct interest){juice_of(&places->constants, distance, away), engagement,
                             juice_recency(&places->constants, engagement, away)};
}

int64_t place_expiry(const struct places *places, const struct place *place)
{
    const struct juice_constants *constants = &places->constants;
    double lacking = constants->threshold - juice_of(constants, place->distance, INFINITY);
    if (place->arrived_at || place->anchor || lacking <= 0)
        return NEVER;
    double ratio = constants->wl * constants->l / lacking - 1;
    if (!place->left_at || ratio <= 1)
        return 0;
    double after = constants->k > 0 ? log(ratio) / constants->k : INFINITY;
    return after < 1e9 ? place->left_at + (int64_t)(after * SECOND) : NEVER;
}
