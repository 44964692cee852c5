# make test-fs     the cmocka tests of fs/, which need no mount; TEST=NAME runs one test

FS_TESTS = $(patsubst tests/fs/%.c,$(BUILD)/tests/fs/%,$(wildcard tests/fs/test_*.c))
FS_TESTED_OBJECTS = $(filter-out %/fs/main.o,$(FS_OBJECTS)) $(CORE_OBJECTS)

.PHONY: test-fs

$(BUILD)/tests/fs/test_control_lines: WRAPPED = operation_run
$(BUILD)/tests/fs/test_mountinfo: WRAPPED = fopen64
$(BUILD)/tests/fs/test_sweeps: WRAPPED = node_retain node_forget
$(FS_TESTS): $(BUILD)/tests/fs/%: $(BUILD)/obj/tests/fs/%.o $(FS_TESTED_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(addprefix -Wl$(comma)--wrap=,$(WRAPPED)) $(LIBS) -lcmocka

test-programs: $(FS_TESTS)
test: test-fs

test-fs: $(FS_TESTS)
	@$(MAKE) --no-print-directory --keep-going $(^:=.run)
