# make install, make uninstall      with PREFIX and DESTDIR
# make deb                          leaves a Debian package in $(BUILD)
# make portable                     leaves one static program in $(BUILD)/portable

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/tractfs
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d
UNITDIR ?= $(PREFIX)/lib/systemd/user
MENUDIR ?= $(DATADIR)/applications
ICONDIR ?= $(DATADIR)/icons/hicolor/scalable/apps
INSTALL ?= install

UNIT = scripts/package/tractfs.service.in
MENU_ENTRY = scripts/package/tractfs.desktop.in
DOCUMENTS = LICENSE $(filter-out %.pyc,\
	$(wildcard README.md docs/*.md docs/*.png docs/examples/*.* docs/examples/*/*.*))

# $(call install_output,COMMAND,PATH) installs what the command prints.
install_output = text=$$($(1)) && printf '%s\n' "$$text" | \
	$(INSTALL) -D -m 644 /dev/stdin "$(DESTDIR)$(2)"

.PHONY: install uninstall deb portable

install: all install-library
	$(INSTALL) -D -m 755 $(BUILD)/tractfs "$(DESTDIR)$(BINDIR)/tractfs"
	$(INSTALL) -d "$(DESTDIR)$(SBINDIR)"
	ln -sfnr "$(DESTDIR)$(BINDIR)/tractfs" "$(DESTDIR)$(SBINDIR)/mount.fuse.tractfs"
	$(call install_output,$(BUILD)/tractfs manual,$(MANDIR)/man1/tractfs.1)
	$(INSTALL) -D -m 644 scripts/package/mount.fuse.tractfs.8 \
		"$(DESTDIR)$(MANDIR)/man8/mount.fuse.tractfs.8"
	$(call install_output,$(BUILD)/tractfs completion bash,$(BASHDIR)/tractfs)
	$(call install_output,$(BUILD)/tractfs completion zsh,$(ZSHDIR)/_tractfs)
	$(call install_output,$(BUILD)/tractfs completion fish,$(FISHDIR)/tractfs.fish)
	$(call install_output,sed 's|@BINDIR@|$(BINDIR)|g' $(UNIT),$(UNITDIR)/tractfs.service)
	$(call install_output,sed 's|@BINDIR@|$(BINDIR)|g' $(MENU_ENTRY),$(MENUDIR)/tractfs.desktop)
	$(INSTALL) -D -m 644 fs/ui/page/icon.svg "$(DESTDIR)$(ICONDIR)/tractfs.svg"
	for file in $(DOCUMENTS); do \
		$(INSTALL) -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; \
	done

uninstall: uninstall-library
	rm -f "$(DESTDIR)$(BINDIR)/tractfs" "$(DESTDIR)$(SBINDIR)/mount.fuse.tractfs" \
		"$(DESTDIR)$(MANDIR)/man1/tractfs.1" "$(DESTDIR)$(MANDIR)/man8/mount.fuse.tractfs.8" \
		"$(DESTDIR)$(BASHDIR)/tractfs" "$(DESTDIR)$(ZSHDIR)/_tractfs" \
		"$(DESTDIR)$(FISHDIR)/tractfs.fish" "$(DESTDIR)$(UNITDIR)/tractfs.service" \
		"$(DESTDIR)$(MENUDIR)/tractfs.desktop" "$(DESTDIR)$(ICONDIR)/tractfs.svg"
	for file in $(DOCUMENTS); do rm -f "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	@find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete 2>/dev/null || true

deb:
	+scripts/package/build-deb $(VERSION) $(BUILD)

portable: $(BUILD)/portable/tractfs $(BUILD)/portable/LICENSES

# The static xxHash lacks the entry points that choose a vector unit. The hashes are the same.
HASH_OBJECT = $(BUILD)/obj/core/base/hash.o
STATIC_HASH_OBJECT = $(BUILD)/obj/core/base/hash-static.o

$(STATIC_HASH_OBJECT): core/base/hash.c $(HASH_OBJECT)
	$(COMPILE) -UHAVE_XXH_DISPATCH -c -o $@ $<

# A static program cannot load libarchive, so it has the part that it uses, and what that needs.
ARCHIVE_OBJECT = $(BUILD)/obj/fs/import/libarchive.o
STATIC_ARCHIVE_OBJECT = $(BUILD)/obj/fs/import/libarchive-static.o
STATIC_ARCHIVE_LIBS = $(filter-out -lacl -lxml2,$(shell $(PKG_CONFIG) --static --libs libarchive))

$(STATIC_ARCHIVE_OBJECT): fs/import/libarchive.c $(ARCHIVE_OBJECT)
	$(COMPILE) -DLINKS_LIBARCHIVE -c -o $@ $<

# A call such as getpwuid or getaddrinfo would load the host's own modules into the static program.
# The linker warns of each, and that fails the build. Its warning of dlopen does not: that is in a
# part of libfuse that is not used. Nor do those in libevent's evutil.o, which looks up the names of
# hosts: the window makes its own socket, from a number.
$(BUILD)/portable/tractfs: $(subst $(ARCHIVE_OBJECT),$(STATIC_ARCHIVE_OBJECT),$(FS_OBJECTS)) \
		$(subst $(HASH_OBJECT),$(STATIC_HASH_OBJECT),$(CORE_OBJECTS))
	@mkdir -p $(@D)
	LC_ALL=C $(LINK) -static -s -o $@.new $^ \
		$(STATIC_ARCHIVE_LIBS) $$($(PKG_CONFIG) --static --libs $(PACKAGES)) -lm \
		$(LDLIBS) 2>$@.log || { cat $@.log >&2; exit 1; }
	@! awk '/: in function/ { excused = /libevent_core.a.evutil.o/ } !excused' $@.log | \
		grep 'in statically linked applications' | grep -v "'dlopen'" >&2
	mv $@.new $@

$(BUILD)/portable/LICENSES: scripts/package/portable-licenses LICENSE $(BUILD)/flags
	@mkdir -p $(@D)
	$< >$@.new && mv $@.new $@
