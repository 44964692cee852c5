# make                 builds $(BUILD)/tractfs and installs nothing
# make library         builds libtractfs; make windows builds it as a DLL
# make quick           the tests that take under a minute
# make test            every test (test-core, test-mount); JOBS=N runs N at once; ARGS goes to pytest
# make bench bench-size bench-slots bench-scale bench-walk bench-window bench-engine    ARGS goes to the benchmark
#
# BUILD=dir, WERROR=1, DEBUG=1 and SANITIZE=address,undefined or thread choose a variant. The last
# two also check which locks are held.

VERSION = 1.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
MOUNT_TESTS = tests/mount

CORE_PACKAGES = libxxhash liblz4 libzstd
PACKAGES = $(CORE_PACKAGES) fuse3 jansson yaml-0.1 minizip zlib libevent_extra libevent_core
# Only its headers are needed; see fs/import/libarchive.h.
LOADED_PACKAGES = libarchive
# The first with fuse_lowlevel_notify_expire_entry.
OLDEST_FUSE = 3.13

# Not every build of xxHash has the entry points that choose a vector unit at run time.
DISPATCH := $(shell printf '\043include <xxh_x86dispatch.h>\nint main(void){return !XXH3_64bits("",0);}' | \
	$(CC) $(CPPFLAGS) -x c - -o /dev/null $(LDFLAGS) -lxxhash 2>/dev/null && echo -DHAVE_XXH_DISPATCH)

package_cflags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))
require_packages = $(PKG_CONFIG) --print-errors --exists $(1) || \
	{ echo "scripts/install-packages build installs what is missing" >&2; exit 1; }
# The target changes when the compiler or its FLAGS do, so that objects of two variants never mix.
note_flags = mkdir -p $(@D) && { echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@; }

LANGUAGE = -std=c11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DTRACTFS_VERSION='"$(VERSION)"'
OWN_CPPFLAGS := $(LANGUAGE) -DFUSE_USE_VERSION=312 $(DISPATCH) $(call package_cflags,$(PACKAGES) $(LOADED_PACKAGES))
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	$(if $(WERROR),-Werror)
DEBUG ?= $(SANITIZE)
SANITIZER = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMPILE = $(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(if $(DEBUG),-DTRACTFS_DEBUG) $(WARNINGS) $(SANITIZER) -pthread $(CFLAGS)
LINK = $(CC) $(SANITIZER) -pthread $(CFLAGS) $(LDFLAGS)
CORE_LIBS := $(shell $(PKG_CONFIG) --libs $(CORE_PACKAGES) 2>/dev/null)
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard $(1))))
LIBRARY_OBJECTS = $(call objects,core/library/*.c)
CORE_OBJECTS = $(filter-out $(LIBRARY_OBJECTS) $(BUILD)/obj/core/os/windows/%,\
	$(call objects,core/*.c core/*/*.c core/*/*/*.c))
FS_OBJECTS = $(call objects,fs/*.c fs/*/*.c) $(BUILD)/obj/page_files.o
PAGE_FILES = $(sort $(wildcard $(addprefix fs/ui/page/*.,html css js svg)))
export TRACTFS = $(abspath $(BUILD)/tractfs)

.PHONY: all clean print-cppflags test test-mount bench bench-size bench-slots bench-scale bench-walk bench-window bench-engine FORCE
all: $(BUILD)/tractfs

$(BUILD)/tractfs: $(FS_OBJECTS) $(CORE_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# The window's page is in the program. The directory is named too, for when a file has gone.
$(BUILD)/obj/page_files.o: scripts/embed-page fs/ui/page $(PAGE_FILES) fs/ui/page_files.h $(BUILD)/flags
	@mkdir -p $(@D)
	scripts/embed-page $(PAGE_FILES) >$(@:.o=.c)
	$(COMPILE) -c -o $@ $(@:.o=.c)

$(BUILD)/flags: export FLAGS = $(COMPILE) $(LINK)
$(BUILD)/flags: FORCE
	@$(call require_packages,$(PACKAGES) $(LOADED_PACKAGES))
	@$(PKG_CONFIG) --atleast-version=$(OLDEST_FUSE) fuse3 || \
		{ echo "tractfs needs libfuse $(OLDEST_FUSE) or later, and this system has" \
			"$$($(PKG_CONFIG) --modversion fuse3); 'make portable' on a newer system builds" \
			"a program that runs here" >&2; exit 1; }
	@$(note_flags)

test: test-core test-mount

test-mount: all
	$(PYTHON) -m pytest -q -p no:cacheprovider $(if $(JOBS),-n $(JOBS) --dist loadgroup) $(MOUNT_TESTS) $(ARGS)

bench: all
	$(PYTHON) scripts/bench/speed.py $(ARGS)

bench-size bench-slots bench-scale bench-walk bench-window: bench-%: all
	$(PYTHON) scripts/bench/$*.py $(ARGS)

bench-engine: $(BUILD)/libtractfs.a
	$(PYTHON) scripts/bench/engines.py --library $< $(ARGS)

print-cppflags: export FLAGS = $(OWN_CPPFLAGS)
print-cppflags:
	@echo "$$FLAGS"

clean:
	rm -rf $(BUILD)

# tests/core/rules.mk has test-core, torture and fuzz; tests/rules.mk has quick and test-races;
# scripts/package/rules.mk has install, deb and portable.
include scripts/package/rules.mk scripts/package/library.mk scripts/package/windows.mk
-include tests/core/rules.mk tests/fs/rules.mk tests/library/rules.mk tests/rules.mk
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
