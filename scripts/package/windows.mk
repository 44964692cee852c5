# make windows   leaves tractfs.dll in $(BUILD)/windows, with its import library, its header, the
#                DLLs that it needs, and their licences
#
# WINDOWS_PREFIX=dir has include/ and lib/ with zstd and LZ4 for 64-bit Windows, or has them under
# Library/. If they are static there, the DLL needs no other. Without it, micromamba makes one.

WINDOWS = $(BUILD)/windows
WINDOWS_CC ?= x86_64-w64-mingw32-gcc
WINDOWS_CFLAGS ?= -O2
OWN_PREFIX = build/windows-prefix
WINDOWS_PREFIX ?= $(OWN_PREFIX)
# These are expanded in recipes, when the prefix is there.
WINDOWS_ROOT = $(WINDOWS_PREFIX)$(if $(shell test -d "$(WINDOWS_PREFIX)/Library" && echo yes),/Library)
windows_library = $(or $(shell for name in lib$(1).a lib$(1).dll.a $(1).lib lib$(1).lib; do \
	test -f "$(WINDOWS_ROOT)/lib/$$name" && echo "$(WINDOWS_ROOT)/lib/$$name" && break; done),\
	$(error $(WINDOWS_ROOT)/lib has no library for $(1)))
WINDOWS_LIBS = "$(call windows_library,zstd)" "$(call windows_library,lz4)" -lbcrypt

WINDOWS_CPPFLAGS = -D_WIN32_WINNT=0x0602 -DWIN32_LEAN_AND_MEAN -Icore/os/windows \
	-include core/os/windows/posix.h
WINDOWS_COMPILE = $(WINDOWS_CC) $(filter-out -pthread -fdata-sections,$(SHIPPED_FLAGS)) \
	$(WINDOWS_CPPFLAGS) $(WINDOWS_CFLAGS)
WINDOWS_OBJECTS = $(patsubst $(BUILD)/obj/%,$(BUILD)/windows-obj/%,\
	$(filter-out $(BUILD)/obj/core/os/linux/%,$(LIBRARY_OBJECTS) $(CORE_OBJECTS)) $(call objects,core/os/windows/*.c))
WINDOWS_HEADERS = $(BUILD)/windows-obj/include

.PHONY: windows windows-prefix print-windows-cppflags
windows: $(WINDOWS)/tractfs.dll $(WINDOWS)/tractfs.h

windows-prefix: $(OWN_PREFIX)/made
$(OWN_PREFIX)/made:
	@command -v micromamba >/dev/null || { echo "make windows needs zstd and LZ4 for Windows:" \
		"set WINDOWS_PREFIX to where they are, or install micromamba" >&2; exit 1; }
	rm -rf $(@D) && mkdir -p $(dir $(@D))
	micromamba create -q -y -p "$(abspath $(@D))" --platform win-64 --override-channels \
		-c conda-forge zstd lz4-c
	touch $@

$(BUILD)/windows-obj/flags: export FLAGS = $(WINDOWS_COMPILE) $(WINDOWS_PREFIX)
$(BUILD)/windows-obj/flags: FORCE $(if $(filter $(OWN_PREFIX),$(WINDOWS_PREFIX)),$(OWN_PREFIX)/made)
	@command -v $(firstword $(WINDOWS_CC)) >/dev/null || \
		{ echo "$(WINDOWS_CC) is missing; run scripts/install-packages windows" >&2; exit 1; }
	@test -f "$(WINDOWS_ROOT)/include/zstd.h" -a -f "$(WINDOWS_ROOT)/include/lz4.h" || \
		{ echo "WINDOWS_PREFIX: $(WINDOWS_ROOT)/include lacks zstd.h or lz4.h" >&2; exit 1; }
	@$(note_flags)

# All of xxHash is in this header. It is copied away from the other headers of this system.
$(WINDOWS_HEADERS)/xxhash.h:
	@$(call require_packages,libxxhash)
	$(INSTALL) -D -m 644 "$$($(PKG_CONFIG) --variable=includedir libxxhash)/xxhash.h" $@

$(BUILD)/windows-obj/%.o: %.c $(BUILD)/windows-obj/flags $(WINDOWS_HEADERS)/xxhash.h
	@mkdir -p $(@D)
	$(WINDOWS_COMPILE) -isystem $(WINDOWS_HEADERS) -isystem "$(WINDOWS_ROOT)/include" -MMD -MP -c -o $@ $<

# -static takes in the compiler's runtime. Microsoft's "lib /def:" makes its own import library from
# tractfs.def.
$(WINDOWS)/tractfs.dll: $(WINDOWS_OBJECTS) scripts/package/windows-companions
	@mkdir -p $(@D)
	$(WINDOWS_CC) -shared -static $(WINDOWS_CFLAGS) -o $@ $(WINDOWS_OBJECTS) -Wl,--gc-sections \
		-Wl,--out-implib,$(@D)/libtractfs.dll.a -Wl,--output-def,$(@D)/tractfs.def $(WINDOWS_LIBS)
	scripts/package/windows-companions $@ "$(WINDOWS_PREFIX)" "$(WINDOWS_ROOT)" || { rm $@; exit 1; }

$(WINDOWS)/tractfs.h: core/tractfs.h
	$(INSTALL) -D -m 644 $< $@

print-windows-cppflags: export FLAGS = --target=x86_64-w64-mingw32 $(LANGUAGE) $(WINDOWS_CPPFLAGS)
print-windows-cppflags:
	@echo "$$FLAGS"

-include $(WINDOWS_OBJECTS:.o=.d)
