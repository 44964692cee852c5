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

# The rest is built against the libraries as they ship. tests/mount/shipped.py asks for it.

DRIVER = tests/library/driver/driver.c

$(BUILD)/driver: $(DRIVER) $(BUILD)/libtractfs.so
	$(CC) $(LANGUAGE) -Icore $(WARNINGS) $(CFLAGS) -o $@ $< -L$(BUILD) -ltractfs -Wl,-rpath,'$$ORIGIN'

WINDOWS_TESTS = $(BUILD)/windows-tests
WINDOWS_TEST_CC = $(WINDOWS_CC) $(LANGUAGE) $(WARNINGS) $(WINDOWS_CFLAGS)
WINDOWS_TEST_LIBS = $(WINDOWS)/libtractfs.dll.a -static -pthread

$(WINDOWS_TESTS)/%.o: tests/library/%.c
	@mkdir -p $(@D)
	$(WINDOWS_TEST_CC) -MMD -MP -c -o $@ $<

$(LIBRARY_TEST_NAMES:%=$(WINDOWS_TESTS)/%.exe): %.exe: %.o $(WINDOWS)/tractfs.dll \
		$(patsubst tests/library/%.c,$(WINDOWS_TESTS)/%.o,$(wildcard $(LIBRARY_SUPPORT)))
	$(WINDOWS_TEST_CC) -o $@ $(filter %.o,$^) $(WINDOWS_TEST_LIBS)

$(WINDOWS_TESTS)/driver.exe: $(DRIVER) $(WINDOWS)/tractfs.dll $(WINDOWS)/tractfs.h
	@mkdir -p $(@D)
	$(WINDOWS_TEST_CC) -I$(WINDOWS) -isystem $(WINDOWS_HEADERS) -o $@ $< $(WINDOWS_TEST_LIBS)

# This one looks inside, so it has the DLL's objects.
$(WINDOWS_TESTS)/test_port.exe: $(BUILD)/windows-obj/tests/library/windows/test_port.o \
		$(WINDOWS_TESTS)/support/check.o $(WINDOWS_OBJECTS)
	$(WINDOWS_CC) -static -o $@ $^ $(WINDOWS_LIBS)

.PHONY: windows-test-programs
windows-test-programs: $(patsubst %,$(WINDOWS_TESTS)/%.exe,driver test_port $(LIBRARY_TEST_NAMES))

-include $(wildcard $(WINDOWS_TESTS)/*.d $(WINDOWS_TESTS)/*/*.d $(BUILD)/windows-obj/tests/*/*/*.d)
