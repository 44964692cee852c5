# make test-core   the cmocka tests, with a sample of the power cuts; TEST=NAME runs one test, and
#                  JOBS=N runs that many programs at once
# make coverage    the share of core/'s lines that those tests run; fails below COVERAGE_FLOOR
# make torture     100,000 simulated power cuts, and more with the store's threads
# make fuzz        each fuzzer for FUZZ_SECONDS; needs clang
# make soak        the long tests through a mount: crashes, and ten minutes under ThreadSanitizer

FUZZ_SECONDS ?= 600
COVERAGE_FLOOR ?= 90
SUPPORT_OBJECTS = $(call objects,tests/core/support/*.c)
CORE_TESTS = $(patsubst tests/core/%.c,$(BUILD)/tests/%,$(wildcard tests/core/test_*.c))
FUZZERS = $(patsubst tests/core/fuzz/%.c,%,$(wildcard tests/core/fuzz/fuzz_*.c))
comma = ,

.PHONY: test-programs test-core coverage torture fuzz soak
.PRECIOUS: $(BUILD)/obj/%.o $(BUILD)/tests/%

# See failing_memory.h, sim_remote.h and own_threads.h in support/.
test_programs = $(addprefix $(BUILD)/tests/test_,$(1))
$(call test_programs,faults inflation_faults transfer_faults transfer_prune): \
	WRAPPED += malloc calloc realloc strdup strndup
$(call test_programs,dormant golden_2 inflation inflation_faults transfer transfer_faults \
	transfer_games transfer_history transfer_prune): WRAPPED += disk_open_directory
# These extract, which takes a writer of plain files.
$(call test_programs,collector hostile real_disk): $(call objects,fs/system/plain_*.c)
$(call test_programs,faults inflation_faults power_loss): \
	WRAPPED += system_clock os_steady_time os_wait_until
$(BUILD)/tests/test_%: $(BUILD)/obj/tests/core/test_%.o $(SUPPORT_OBJECTS) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(addprefix -Wl$(comma)--wrap=,$(WRAPPED)) $(CORE_LIBS) -lcmocka -lz -lm

test-programs: $(CORE_TESTS)

CHOSEN_TESTS = $(if $(TEST),$(patsubst tests/core/%.c,$(BUILD)/tests/%,\
	$(shell grep -lF 'TEST($(TEST))' tests/core/test_*.c)),$(CORE_TESTS))

# Each program's output is held back until it ends, so that two never interleave.
test-core: $(CHOSEN_TESTS)
	$(if $^,,$(error no C test is named $(TEST)))
	@$(MAKE) --no-print-directory --keep-going --output-sync $(if $(JOBS),-j$(JOBS)) $(^:=.run)

$(BUILD)/tests/%.run: FORCE
	@$(BUILD)/tests/$* 2>&1

# From nothing, so that no old count or deleted file is reported. Some tests run threads.
coverage:
	rm -rf $(BUILD)/coverage
	$(MAKE) test-core CC=gcc BUILD=$(BUILD)/coverage CFLAGS="-Og --coverage -fprofile-update=atomic"
	gcovr --filter core/ --print-summary --fail-under-line $(COVERAGE_FLOOR) --txt \
		--html-details $(BUILD)/coverage/index.html $(BUILD)/coverage/obj/core

torture: $(BUILD)/tests/test_power_loss
	CUTS=100000 $<

# The fuzzers replace the checksum with a constant, or no mutation would get past it.
$(BUILD)/tests/fuzz_%: $(BUILD)/obj/tests/core/fuzz/fuzz_%.o $(BUILD)/obj/tests/core/fuzz/harness.o \
		$(SUPPORT_OBJECTS) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ -Wl,--wrap=hash_short $(CORE_LIBS) -lz -lm

fuzz: $(FUZZERS)
$(FUZZERS): FORCE
	$(MAKE) CC=clang SANITIZE=address,undefined,fuzzer-no-link BUILD=$(BUILD)/fuzz $(BUILD)/fuzz/tests/$@
	mkdir -p $(BUILD)/fuzz/corpus/$@
	FUZZ_SEEDS=$(BUILD)/fuzz/corpus/$@ $(BUILD)/fuzz/tests/$@ -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-rss_limit_mb=1500 -malloc_limit_mb=300 -max_len=65536 -entropic_scale_per_exec_time=1 \
		-verbosity=0 -print_funcs=0 -print_final_stats=1 \
		-artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/corpus/$@

soak: all
	$(MAKE) test-mount ARGS="-m long -k 'not concurrency'"
	$(MAKE) test-mount SANITIZE=thread BUILD=$(BUILD)/thread ARGS="-m long -k concurrency"
