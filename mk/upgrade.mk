# The released build that the upgrade tests start from. See docs/contributing.md.

RELEASE = 75f4a4c
RELEASED = $(BUILD)/stage/opt/released

.PHONY: released

test-stage: released

# Without the history, as in a source archive, the tests find git's message and skip with it.
released:
	@mkdir -p $(dir $(RELEASED))
	@if git cat-file -e $(RELEASE)^{commit} 2>$(RELEASED).missing; then \
		$(RM) $(RELEASED).missing && $(MAKE) --no-print-directory -s $(RELEASED); \
	else echo "commit $(RELEASE) is not in this tree's history" >>$(RELEASED).missing; fi

# A later compiler may warn of more than the release knew, so its warnings are not errors.
$(RELEASED): mk/upgrade.mk
	$(RM) -r $@ $(BUILD)/released/root && mkdir -p $(BUILD)/released
	git archive $(RELEASE) | tar -x -C $(BUILD)/released
	$(MAKE) -C $(BUILD)/released install BUILD=build WARNINGS= DESTDIR=root PREFIX=/usr \
		PLUGINDIR=/usr/lib/collectd
	mv $(BUILD)/released/root $@ && touch $@
