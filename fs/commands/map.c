/* map: draws one level of the grid that the player is on, or else of the largest. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "fs/commands/request.h"
#include "fs/commands/terminal.h"

#define ROWS_MAX 60
#define LABEL_WIDTH 12

struct span {
    int64_t low, high;
};

static int64_t coordinate(const json_t *area, const char *axis)
{
    return json_integer_value(json_object_get(area, axis));
}

static bool same_level(const json_t *a, const json_t *b)
{
    return coordinate(a, "z") == coordinate(b, "z") &&
           json_equal(json_object_get(a, "grid"), json_object_get(b, "grid"));
}

static const json_t *choose_centre(json_t *areas)
{
    AUTO_JSON json_t *tallies = json_object();
    const json_t *best = NULL;
    uint64_t most = 0;
    size_t index;
    json_t *area;
    json_array_foreach (areas, index, area) {
        if (truth_of(area, "player"))
            return area;
        char level[64];
        snprintf(level, sizeof level, "%s %" PRId64, text_of(area, "grid"), coordinate(area, "z"));
        uint64_t count = number_of(tallies, level) + 1;
        json_object_set_new(tallies, level, json_integer((json_int_t)count));
        best = count > most ? area : best;
        most = greatest(most, count);
    }
    return best;
}

/* The extent of the level along an axis, cut to `most` cells around the centre. */
static struct span measure(json_t *areas, const json_t *centre, const char *axis, int64_t most)
{
    int64_t middle = coordinate(centre, axis);
    struct span span = {middle, middle};
    size_t index;
    json_t *area;
    json_array_foreach (areas, index, area) {
        int64_t at = same_level(area, centre) ? coordinate(area, axis) : middle;
        span = (struct span){at < span.low ? at : span.low, at > span.high ? at : span.high};
    }
    if (span.high - span.low < most)
        return span;
    int64_t low = middle - most / 2 > span.low ? middle - most / 2 : span.low;
    low = low + most > span.high ? span.high - most + 1 : low;
    return (struct span){low, low + most - 1};
}

static void draw_cell(const json_t *area, bool by_change, double top_juice)
{
    static const struct {
        double share;
        enum colour colour;
        const char *mark;
    } shades[] = {{0.6, RED, " #"},
                  {0.35, YELLOW, " *"},
                  {0.1, GREEN, " +"},
                  {0.01, BLUE, " -"},
                  {-1, FAINT, " ."}};
    const char *change = text_of(area, "change");
    size_t shade = 0;
    while (json_number_value(json_object_get(area, "juice")) <= shades[shade].share * top_juice)
        shade++;
    if (!area)
        fputs("  ", stdout);
    else if (by_change)
        print_coloured(!change[0]         ? FAINT
                       : change[0] == 'a' ? GREEN
                                          : YELLOW,
                       !change[0]         ? " ."
                       : change[0] == 'a' ? " +"
                                          : " *");
    else if (truth_of(area, "player"))
        print_coloured(BOLD, " @");
    else
        print_coloured(shades[shade].colour, shades[shade].mark);
}

static int draw(json_t *areas, const json_t *centre, bool by_change)
{
    struct winsize window = {0};
    int64_t columns =
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 30 ? window.ws_col : 140;
    struct span x = measure(areas, centre, "x", (columns - LABEL_WIDTH) / 2),
                y = measure(areas, centre, "y", ROWS_MAX);
    size_t width = x.high - x.low + 1, index, drawn = 0;
    AUTO_FREE const json_t **cells = calloc(width * (y.high - y.low + 1), sizeof(json_t *));
    if (!cells)
        return -ENOMEM;
    double top_juice = 1e-9;
    json_t *area;
    json_array_foreach (areas, index, area) {
        int64_t across = coordinate(area, "x"), down = coordinate(area, "y");
        if (!same_level(area, centre) || across < x.low || across > x.high || down < y.low ||
            down > y.high)
            continue;
        cells[(down - y.low) * width + (across - x.low)] = area;
        double juice = json_number_value(json_object_get(area, "juice"));
        top_juice = juice > top_juice ? juice : top_juice;
        drawn++;
    }
    say("%zu of %s; x runs from %" PRId64 " to %" PRId64 ", and y down the side", drawn,
        counted(json_array_size(areas), "area").text, x.low, x.high);
    for (int64_t row = y.low; row <= y.high; row++) {
        printf("%6" PRId64 " ", row);
        for (size_t column = 0; column < width; column++)
            draw_cell(cells[(row - y.low) * width + column], by_change, top_juice);
        putchar('\n');
    }
    say("%s", by_change ? "+ added   * changed   . as in prev"
                        : "@ player   # * + - . from most juice to none");
    return 0;
}

int command_map(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    int status = run_simple(invocation, "map", SITE_READS, NULL, &result);
    if (status || !result)
        return status;
    json_t *areas = json_object_get(result, "areas");
    const json_t *centre = choose_centre(areas);
    if (centre)
        return draw(areas, centre, invocation->flags[FLAG_CHANGED]);
    say("%s has no areas with grid coordinates in their names, such as 3_4.area",
        text_of(result, "save"));
    return 0;
}
