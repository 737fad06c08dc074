VERSION = 0.3.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
SCRIPTDIR ?= $(PREFIX)/libexec/slotmem
PLUGINDIR ?= $(PREFIX)/$(if $(wildcard /usr/lib64/collectd),lib64,lib)/collectd
COLLECTD_INCLUDE ?= /usr/include/collectd
BUILD ?= build

CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Werror
LANGUAGE = -std=c11 -D_GNU_SOURCE -Iinclude -DSLOTMEM_VERSION='"$(VERSION)"'
COLLECTD = -DHAVE_CONFIG_H -isystem $(COLLECTD_INCLUDE)
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
LIBS = -Wl,--as-needed -lstatgrab -ljansson -lacl -lsmartcols -lm -ldl -pthread
# Each plugin keeps only the code that it calls, since all of that is resident in collectd.
LINKING = -Wl,-z,relro,-z,now,--gc-sections

sources = $(sort $(wildcard $(addprefix plugin/,$(1))))
objects = $(patsubst %.c,$(BUILD)/$(2)/%.o,$(1))

CORE = $(call sources,base/*.c linux/*.c condor/*.c account/*.c sizing/*.c sample/*.c store/*.c \
	action/*.c loan/*.c schedd/*.c startd/*.c)
GLUE = $(call sources,collectd/glue.c collectd/options.c)
UNIT = $(sort $(wildcard tests/unit/*.c))
SCRIPTS = $(wildcard contrib/scripts/*)
PLUGINS = $(BUILD)/slotmem.so $(BUILD)/notify_slotmem.so

.PHONY: all install stage check lint format clean help
all: $(PLUGINS) $(BUILD)/slotmem ## Build both plugins and the command

$(BUILD)/obj/plugin/collectd/%.o: LANGUAGE += $(COLLECTD)
$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden \
		-ffunction-sections -fdata-sections -MMD -MP -c $< -o $@

$(BUILD)/core.a: $(call objects,$(CORE),obj)
	$(RM) $@ && $(AR) rcs $@ $^

# nodelete: a thread that is stuck on a process in state D may outlive the plugin.
$(BUILD)/slotmem.so: $(call objects,$(GLUE) $(call sources,collectd/reader*.c),obj)
$(BUILD)/notify_slotmem.so: $(call objects,$(GLUE) $(call sources,collectd/notifier*.c),obj)
$(PLUGINS): $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) $(LINKING) -shared -Wl,-soname,$(@F),-z,nodelete \
		$(filter %.o,$^) $(BUILD)/core.a $(LIBS) -o $@

$(BUILD)/slotmem: $(call objects,$(call sources,cli/*.c setup/*.c),obj) $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) $(LINKING) $^ $(LIBS) -o $@

# Installs the files $(2) into the directory $(3) with mode $(1), filling in the paths.
install_text = install -d -m 755 $(DESTDIR)$(3) && for file in $(2); do \
	to=$(DESTDIR)$(3)/$${file\#\#*/} && \
	sed 's|@BINDIR@|$(BINDIR)|g; s|@SCRIPTDIR@|$(SCRIPTDIR)|g' $$file >$$to && \
	chmod $(1) $$to || exit; done

install: all ## Install under DESTDIR and PREFIX
	install -D -m 644 -t $(DESTDIR)$(PLUGINDIR) $(PLUGINS)
	install -D -m 755 -t $(DESTDIR)$(BINDIR) $(BUILD)/slotmem
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/collectd/types.db.d types.db.d/slotmem.db
	$(call install_text,755,$(SCRIPTS),$(SCRIPTDIR))
	$(call install_text,644,contrib/condor/*,$(DATADIR)/slotmem/condor)
	$(call install_text,644,contrib/collectd/*,$(DATADIR)/slotmem/collectd)

stage: all
	@$(RM) -r $(BUILD)/stage/usr
	@$(MAKE) --no-print-directory -s install DESTDIR=$(BUILD)/stage PREFIX=/usr \
		PLUGINDIR=/usr/lib/collectd

$(BUILD)/sanitized/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZE) -MMD -MP -c $< -o $@

# The calls that tests/unit/fake_kernel.c and fake_node.c stand in for, since a tree of files cannot.
STOOD_IN = openat node_read_memory file_owner mounts_owner proc_cpu_nanoseconds proc_read_rollup \
	proc_share_address_space condor_run
$(BUILD)/unit-tests: LIBS += $(foreach name,$(STOOD_IN),-Xlinker --wrap=$(name))
$(BUILD)/unit-tests: $(call objects,$(UNIT) $(CORE),sanitized)
	$(CC) $(SANITIZE) $^ $(LIBS) $$(pkg-config --libs check) -o $@

check: $(BUILD)/unit-tests ## Run the unit tests, under ASan and UBSan (no root)
	$(BUILD)/unit-tests

C_FILES = $(shell find plugin include tests experiments -name '*.[ch]' | sort)
with_interpreter = $(shell grep -rlE '^(\#!.*\b$(1)$$|\# shellcheck shell=$(1))' \
	$(wildcard .ci contrib tests experiments packaging) | sort)
TIDIED = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

$(BUILD)/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy
	clang-tidy --quiet $< -- $(LANGUAGE) $(COLLECTD) 2>$(BUILD)/tidy/$(subst /,-,$*).log
	@mkdir -p $(@D) && touch $@

lint: ## Run clang-format, clang-tidy, shellcheck and flake8, and check the includes
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(call with_interpreter,(ba)?sh)
	flake8 tests experiments $(call with_interpreter,python3)
	@mkdir -p $(BUILD)/tidy && $(MAKE) -s -k -j"$$(nproc)" $(TIDIED)
	tests/harness/check-includes

format: ## Format the C files
	clang-format -i $(C_FILES)

clean: ## Remove what was built
	$(RM) -r $(BUILD)

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' Makefile $(wildcard mk/*.mk) | \
		awk -F ':.*## ' '{ printf "  %-12s %s\n", $$1, $$2 }'

-include $(wildcard $(BUILD)/*/plugin/*/*.d $(BUILD)/*/tests/*/*.d)
-include mk/*.mk
