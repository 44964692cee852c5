# make library           $(BUILD)/libtractfs.a and libtractfs.so, which need only zstd and LZ4
# make install-library   those, <tractfs.h>, and the files for pkg-config and CMake
#
# The library has objects of its own, as it ships: SANITIZE and DEBUG do not apply to them.

LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CMAKEDIR = $(LIBDIR)/cmake/tractfs
OBJCOPY ?= objcopy

SONAME = libtractfs.so.$(firstword $(subst ., ,$(VERSION)))
SHARED_NAME = libtractfs.so.$(VERSION)
SHIPPED_LIBS := $(shell $(PKG_CONFIG) --libs libzstd liblz4 2>/dev/null) -lm
# With NDEBUG, since an assertion prints and aborts. xxHash is compiled in, from its header.
SHIPPED_FLAGS = $(LANGUAGE) -DTRACTFS_BUILD -DNDEBUG -DXXH_INLINE_ALL $(WARNINGS) -pthread \
	-ffunction-sections -fdata-sections
SHIPPED_COMPILE := $(CC) $(SHIPPED_FLAGS) $(call package_cflags,$(CORE_PACKAGES)) $(CPPFLAGS) \
	$(CFLAGS) -fPIC -fvisibility=hidden -fno-lto
SHIPPED_OBJECTS = $(patsubst $(BUILD)/obj/%,$(BUILD)/library/%,$(LIBRARY_OBJECTS) $(CORE_OBJECTS))
PUBLIC_FUNCTIONS = $(shell sed -n 's/^TRACTFS_API [^\x28]*\(tractfs_[a-z_]*\)\x28.*/\1/p' core/tractfs.h)

.PHONY: library install-library uninstall-library
library: $(BUILD)/libtractfs.a $(BUILD)/libtractfs.so

$(BUILD)/library/flags: export FLAGS = $(SHIPPED_COMPILE) $(LDFLAGS)
$(BUILD)/library/flags: FORCE
	@$(call require_packages,$(CORE_PACKAGES))
	@$(note_flags)

$(BUILD)/library/%.o: %.c $(BUILD)/library/flags
	@mkdir -p $(@D)
	$(SHIPPED_COMPILE) -MMD -MP -c -o $@ $<

# One object, with only the code that the header's functions reach. Every other name is made local,
# so that none can clash with an engine's, even in a static link.
$(BUILD)/library/tractfs.o: $(SHIPPED_OBJECTS)
	$(CC) -r -nostdlib -Wl,--gc-sections $(PUBLIC_FUNCTIONS:%=-Wl,-u,%) -o $@.all $^
	$(OBJCOPY) --localize-hidden $@.all $@

$(BUILD)/libtractfs.a: $(BUILD)/library/tractfs.o
	rm -f $@
	$(AR) rcsD $@ $<

$(BUILD)/libtractfs.so: $(BUILD)/library/tractfs.o
	$(CC) -shared -pthread $(CFLAGS) $(LDFLAGS) -Wl,-soname,$(SONAME) -Wl,--gc-sections \
		-Wl,--as-needed -o $@ $< $(SHIPPED_LIBS)
	ln -sf $(@F) $(@D)/$(SONAME)

# CMake finds the files from where its own lie, so the installed tree may move.
from_cmakedir = $$(realpath -ms --relative-to="$(CMAKEDIR)" "$(1)")
fill_in = sed -e 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|; s|@SONAME@|$(SONAME)|' \
	-e 's|@LIBDIR@|$(subst $(PREFIX)/,$${prefix}/,$(LIBDIR))|' \
	-e 's|@INCLUDEDIR@|$(subst $(PREFIX)/,$${prefix}/,$(INCLUDEDIR))|' \
	-e "s|@TO_INCLUDEDIR@|$(call from_cmakedir,$(INCLUDEDIR))|" scripts/package/$(1).in
install_template = $(call install_output,$(call fill_in,$(2)),$(1)/$(2))
# The loader finds a library in the system's directories only once its cache has it.
refresh_loader = $(if $(DESTDIR),,$(if $(filter /usr/%,$(LIBDIR)),ldconfig || true))

install-library: library
	$(INSTALL) -D -m 644 core/tractfs.h "$(DESTDIR)$(INCLUDEDIR)/tractfs.h"
	$(INSTALL) -D -m 644 $(BUILD)/libtractfs.a "$(DESTDIR)$(LIBDIR)/libtractfs.a"
	$(INSTALL) -m 644 $(BUILD)/libtractfs.so "$(DESTDIR)$(LIBDIR)/$(SHARED_NAME)"
	ln -sf $(SHARED_NAME) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libtractfs.so"
	$(call install_template,$(LIBDIR)/pkgconfig,tractfs.pc)
	$(call install_template,$(CMAKEDIR),tractfs-config.cmake)
	$(call install_template,$(CMAKEDIR),tractfs-config-version.cmake)
	$(refresh_loader)

uninstall-library:
	rm -f "$(DESTDIR)$(INCLUDEDIR)/tractfs.h" $(foreach name,libtractfs.a libtractfs.so $(SONAME) \
		$(SHARED_NAME) pkgconfig/tractfs.pc,"$(DESTDIR)$(LIBDIR)/$(name)") \
		"$(DESTDIR)$(CMAKEDIR)/tractfs-config.cmake" "$(DESTDIR)$(CMAKEDIR)/tractfs-config-version.cmake"
	@rmdir "$(DESTDIR)$(CMAKEDIR)" 2>/dev/null || true
	$(refresh_loader)

-include $(SHIPPED_OBJECTS:.o=.d)
