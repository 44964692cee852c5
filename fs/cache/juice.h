/* How much an area matters to the player now:
 *
 *     juice = wp * J0 * exp(-lambda * d) + wl * L / (1 + exp(k * (t - t0)))
 *
 * with d the distance in neighbour steps from the player's area, and t - t0 the seconds since the
 * player left this one. */
#ifndef TRACTFS_JUICE_H
#define TRACTFS_JUICE_H

struct juice_constants {
    double wp, j0, lambda; /* the term for nearness */
    double wl, l, k;       /* the term for lingering */
    double threshold;      /* an area with less juice is unloaded */
    double half_life;      /* seconds in which recency halves */
};

extern const struct juice_constants juice_defaults;

/* Either figure may be INFINITY: out of reach, and never visited. */
double juice_of(const struct juice_constants *constants, double distance, double seconds_away);

/* Engagement, decayed by the time since the last visit. */
double juice_recency(const struct juice_constants *constants, double engagement,
                     double seconds_away);

#endif
