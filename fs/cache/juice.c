#include "fs/cache/juice.h"

#include <math.h>

const struct juice_constants juice_defaults = {
    .wp = 1,
    .j0 = 100,
    .lambda = 0.5,
    .wl = 1,
    /* So low that a neighbour outranks an area that was just left two steps behind. */
    .l = 40,
    .k = 0.01,
    .threshold = 1,
    .half_life = 600,
};

double juice_of(const struct juice_constants *constants, double distance, double seconds_away)
{
    double nearness = isinf(distance) ? 0 : constants->j0 * exp(-constants->lambda * distance);
    double lingering =
        isinf(seconds_away) ? 0 : constants->l / (1 + exp(constants->k * seconds_away));
    return constants->wp * nearness + constants->wl * lingering;
}

double juice_recency(const struct juice_constants *constants, double engagement,
                     double seconds_away)
{
    return seconds_away > 0 ? engagement * exp2(-seconds_away / constants->half_life) : engagement;
}
