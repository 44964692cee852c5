#include "core/grid.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/hash.h"

#define DIGITS_MAX 9
#define NUMBERS_MAX 8

static size_t start_of_name(const char *path, size_t end)
{
    while (end && path[end - 1] != '/')
        end--;
    return end;
}

/* A dash is a sign unless it follows a letter or a digit. */
static size_t find_numbers(const char *path, size_t at, size_t end, struct axis *numbers)
{
    size_t count = 0;
    while (at < end && count < NUMBERS_MAX) {
        size_t digits = strspn(path + at, "0123456789");
        if (digits && digits <= DIGITS_MAX) {
            bool negative =
                at && path[at - 1] == '-' && !(at > 1 && isalnum((unsigned char)path[at - 2]));
            size_t start = negative ? at - 1 : at;
            bool is_padded = path[at] == '0' && digits > 1;
            numbers[count++] = (struct axis){.value = strtol(path + start, NULL, 10),
                                             .start = start,
                                             .end = at + digits,
                                             .width = is_padded ? (int)digits : 1};
        }
        at += digits ? digits : 1;
    }
    return count;
}

static uint64_t mix(uint64_t hash, const char *path, size_t start, size_t end)
{
    return hash_short((struct view){(const uint8_t *)path + start, end - start}, hash);
}

bool grid_parse(const char *path, struct cell *cell)
{
    size_t length = strlen(path);
    size_t name = start_of_name(path, length);
    size_t parent = name ? start_of_name(path, name - 1) : 0;
    size_t stem = length;
    const char *extension = strrchr(path + name, '.');
    if (extension && isalpha((unsigned char)extension[1]))
        stem = extension - path;
    struct axis numbers[NUMBERS_MAX];
    size_t from = name;
    size_t count = find_numbers(path, from, stem, numbers);
    /* The other number may be the directory's name, as in 3/4.area. */
    if (count == 1 && parent) {
        from = parent;
        count = find_numbers(path, from, stem, numbers);
    }
    if (count < 2)
        return false;
    *cell = (struct cell){.count = least(count, GRID_AXES)};
    memcpy(cell->axes, numbers + count - cell->count, cell->count * sizeof *numbers);
    /* The first name is the save, which has no siblings in this sense. */
    cell->grid = mix(0, path, 0, parent ? parent : name);
    for (unsigned i = 0; i < cell->count; i++) {
        cell->grid = mix(cell->grid, path, from, cell->axes[i].start);
        from = cell->axes[i].end;
    }
    cell->grid = mix(cell->grid, path, from, length);
    return true;
}

bool grid_neighbour(const char *path, const struct cell *cell, unsigned index,
                    char neighbour[PATH_MAX])
{
    static const int8_t steps[GRID_NEIGHBOURS][GRID_AXES] = {
        {1, 0, 0},  {0, 1, 0},  {-1, 0, 0},  {0, -1, 0}, {1, 1, 0},
        {-1, 1, 0}, {1, -1, 0}, {-1, -1, 0}, {0, 0, 1},  {0, 0, -1}};
    if (index >= GRID_NEIGHBOURS || (steps[index][2] && cell->count < GRID_AXES) ||
        strlen(path) + 2 * GRID_AXES >= PATH_MAX)
        return false;
    size_t used = 0, from = 0;
    for (unsigned i = 0; i < cell->count; i++) {
        const struct axis *axis = &cell->axes[i];
        int64_t value = axis->value + steps[index][i];
        used += snprintf(neighbour + used, PATH_MAX - used, "%.*s%s%0*" PRId64,
                         (int)(axis->start - from), path + from, value < 0 ? "-" : "", axis->width,
                         (int64_t)llabs(value));
        from = axis->end;
    }
    snprintf(neighbour + used, PATH_MAX - used, "%s", path + from);
    return true;
}

double grid_distance(const struct cell *a, const struct cell *b)
{
    if (!a->count || !b->count || a->grid != b->grid)
        return INFINITY;
    return (double)(greatest(llabs(a->axes[0].value - b->axes[0].value),
                             llabs(a->axes[1].value - b->axes[1].value)) +
                    llabs(a->axes[2].value - b->axes[2].value));
}
