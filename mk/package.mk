# Man pages, completion, the source archive and the packages. See docs/install.md.

MANDIR ?= $(DATADIR)/man
DIST = slotmem-$(VERSION)
ARCHIVE = $(BUILD)/$(DIST).tar.gz

# The project has no address of its own, so a package names whoever builds it.
export MAINTAINER ?= $(or $(DEBFULLNAME),Local build) <$(or $(DEBEMAIL),root@localhost)>

.PHONY: install-extras dist deb rpm

install: install-extras
install-extras:
	$(call install_text,644,docs/man/*.1,$(MANDIR)/man1)
	$(call install_text,644,docs/man/*.5,$(MANDIR)/man5)
	$(call install_text,644,contrib/completion/*,$(DATADIR)/bash-completion/completions)
	$(call install_text,644,contrib/systemd/*,$(DATADIR)/slotmem/systemd)
	$(call install_text,644,packaging/selinux/*,$(DATADIR)/slotmem/selinux)

# What git tracks; in an unpacked archive, all that was not built.
list_sources = if test -e .git && git ls-files --error-unmatch Makefile >/dev/null 2>&1; \
	then git ls-files -z; \
	else find . \( -path ./build -o -path './$(BUILD)' -o -name .git -o -name node_modules \) \
		-prune -o ! -type d -printf '%P\0' | LC_ALL=C sort -z; fi

dist: ## Write the source archive into build/
	@mkdir -p $(BUILD)
	@$(list_sources) | tar --null -T - --transform 's|^|$(DIST)/|S' --owner=0 --group=0 \
		--numeric-owner --mode=a+rX,go-w -czf $(ARCHIVE)
	@echo $(ARCHIVE)

# Both build from the archive, and none of this make's variables may reach them.
deb: dist ## Build the Debian package into build/
	$(RM) -r $(BUILD)/deb && mkdir $(BUILD)/deb && tar -C $(BUILD)/deb -xzf $(ARCHIVE)
	cd $(BUILD)/deb/$(DIST) && cp -r packaging/debian . && \
		perl -pi -e 's/Local build <root\@localhost>/$$ENV{MAINTAINER}/' debian/control debian/changelog && \
		env -u MAKEFLAGS -u MAKELEVEL -u BUILD dpkg-buildpackage --build=binary --no-sign
	cp $(BUILD)/deb/slotmem_$(VERSION)-*.deb $(BUILD)/

rpm: dist ## Build the RPM package into build/rpm/RPMS/
	env -u MAKEFLAGS -u MAKELEVEL -u BUILD rpmbuild -bb $(RPMFLAGS) packaging/rpm/slotmem.spec \
		--define '_topdir $(abspath $(BUILD))/rpm' --define '_sourcedir $(abspath $(BUILD))'
