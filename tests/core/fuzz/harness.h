/* What the fuzzers share. Checksums are constant and blobs are named by their size, so that a
 * mutation reaches the decoders. */
#ifndef TRACTFS_HARNESS_H
#define TRACTFS_HARNESS_H

#include "tests/core/support/chance.h"
#include "tests/core/support/sampler.h"

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each fuzzer turns the sample store into a first input. */
void fuzz_seed(struct sim_disk *sample, struct bytes *seed);

/* NULL if it does not open. */
struct store *fuzz_open(struct sim_disk *disk);

/* A seed for choosing which costly steps an input takes. It is a hash of the whole input, so a
 * crash replays, but a mutation does not inherit the choice: the corpus cannot fill with slow
 * inputs. */
uint64_t fuzz_chance(struct view input);
/* Takes some of these steps: reading, checking, changing and reclaiming. Then closes the store. */
void fuzz_exercise(struct store *store, struct view input);

#endif
