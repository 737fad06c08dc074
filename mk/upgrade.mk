# The released builds that the upgrade tests start from. See docs/contributing.md.

RELEASES = 75f4a4c 92e705a
RELEASED = $(BUILD)/stage/opt/released

.PHONY: released

test-stage: released

# Without the history, as in a source archive, the tests find git's message and skip with it.
released:
	@mkdir -p $(RELEASED)
	@for commit in $(RELEASES); do missing=$(RELEASED)/$$commit.missing; \
		if git cat-file -e $$commit^{commit} 2>$$missing; then \
			$(RM) $$missing && $(MAKE) --no-print-directory -s $(RELEASED)/$$commit || exit; \
		else echo "commit $$commit is not in this tree's history" >>$$missing; fi; done

# A later compiler may warn of more than the release knew, so its warnings are not errors.
$(addprefix $(RELEASED)/,$(RELEASES)): $(RELEASED)/%: mk/upgrade.mk
	$(RM) -r $@ $(BUILD)/released/$*/root && mkdir -p $(BUILD)/released/$*
	git archive $* | tar -x -C $(BUILD)/released/$*
	$(MAKE) -C $(BUILD)/released/$* install BUILD=build WARNINGS= DESTDIR=root PREFIX=/usr \
		PLUGINDIR=/usr/lib/collectd
	mv $(BUILD)/released/$*/root $@ && touch $@
