# make test-library   the library's tests, which use only <tractfs.h>; TEST=NAME runs one test

LIBRARY_TEST_NAMES = $(patsubst tests/library/%.c,%,$(wildcard tests/library/test_*.c))
LIBRARY_TESTS = $(LIBRARY_TEST_NAMES:%=$(BUILD)/tests/library/%)
LIBRARY_SUPPORT = tests/library/support/*.c

.PHONY: test-library

$(LIBRARY_TESTS): $(BUILD)/tests/library/%: $(BUILD)/obj/tests/library/%.o \
		$(call objects,$(LIBRARY_SUPPORT)) $(LIBRARY_OBJECTS) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(CORE_LIBS) -lm

$(BUILD)/tests/library/%.run: FORCE
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
		$(BUILD)/tests/library/$* "$$scratch" $(TEST) 2>&1

test-programs: $(LIBRARY_TESTS)
test: test-library

test-library: $(LIBRARY_TESTS)
	@$(MAKE) --no-print-directory --keep-going --output-sync $(if $(JOBS),-j$(JOBS)) $(^:=.run)
