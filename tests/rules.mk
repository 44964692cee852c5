# make quick       the tests to run after each change: under a minute on two cores, once built
# make test-races  the tests that have the most threads, under ThreadSanitizer
# make test-system the tests in a booted Debian; the first time it needs root, to make SYSTEM_IMAGE

.PHONY: quick test-races test-system

# These try every case of something, or use much data. Every other C test program is quick.
SLOW_PROGRAMS = $(call test_programs,background caps deflate faults inflation model shrinking sizes \
	threads transfer_faults)
QUICK_PROGRAMS = $(filter-out $(SLOW_PROGRAMS),$(CORE_TESTS)) $(FS_TESTS) $(LIBRARY_TESTS)
# These wait for no timer, and need no game and no special disk.
QUICK_MOUNT_TESTS = adoption back bad_input control_file extract golden_remote golden_store \
	ordinary_directory references terminal tracking

quick: JOBS ?= $(shell nproc)
quick:
	$(PYTHON) scripts/check-layers
	@$(MAKE) -s -j$(JOBS) all $(QUICK_PROGRAMS)
	@$(MAKE) -s -j$(JOBS) --keep-going --output-sync $(QUICK_PROGRAMS:=.run)
	@$(MAKE) -s test-mount JOBS=$(JOBS) MOUNT_TESTS="$(QUICK_MOUNT_TESTS:%=tests/mount/test_%.py)"

RACE_PROGRAMS = $(patsubst %,$(BUILD)/thread/tests/test_%,collector comparisons threads waits) \
	$(patsubst %,$(BUILD)/thread/tests/library/test_%,areas durability streaming)
# A daemon under load, one that shrinks, one that prefetches, and one that watches plain files.
RACE_MOUNT_TESTS = get_no_wrong_byte or waits_for_a_compression or a_change_that_races_it or \
	loads_in_a_row_take_no_checkpoints
# Of these, only the tests named with_threads_*, and fewer of their cuts and failures.
SAMPLED_RACE_PROGRAMS = $(patsubst %,$(BUILD)/thread/tests/test_%,faults inflation_faults power_loss)
RACE_SAMPLE = TEST='with_threads*' ROUNDS=1 CUTS=1
WITH_THREAD_SANITIZER = SANITIZE=thread BUILD=$(BUILD)/thread

test-races: JOBS ?= $(shell nproc)
test-races:
	@$(MAKE) -s -j$(JOBS) $(WITH_THREAD_SANITIZER) all $(RACE_PROGRAMS) $(SAMPLED_RACE_PROGRAMS)
	@$(MAKE) -s -j$(JOBS) $(WITH_THREAD_SANITIZER) --keep-going --output-sync $(RACE_PROGRAMS:=.run)
	@$(RACE_SAMPLE) $(MAKE) -s -j$(JOBS) $(WITH_THREAD_SANITIZER) --keep-going --output-sync \
		$(SAMPLED_RACE_PROGRAMS:=.run)
	@$(MAKE) -s $(WITH_THREAD_SANITIZER) test-mount JOBS=$(JOBS) ARGS="-k '$(RACE_MOUNT_TESTS)'"

SYSTEM_IMAGE ?= build/system

# By the script's text and not its time, since a checkout changes that and an image takes minutes.
$(SYSTEM_IMAGE)/made-by: FORCE
	@mkdir -p $(@D)
	@cmp -s tests/system/build-image $@ || cp tests/system/build-image $@

$(SYSTEM_IMAGE)/disk: $(SYSTEM_IMAGE)/made-by
	tests/system/build-image $(@D)

# The portable program runs there whichever libraries this machine has.
test-system: $(BUILD)/portable/tractfs $(SYSTEM_IMAGE)/disk
	TRACTFS=$< SYSTEM_IMAGE=$(SYSTEM_IMAGE) $(PYTHON) -m pytest -v -p no:cacheprovider tests/system $(ARGS)
