# Tests and the demo, on throwaway HTCondor pools. See docs/contributing.md.
# They compile in a second make, which starts only once the packages are there.

.PHONY: test demo test-stage workloads

ifeq ($(MAKELEVEL)-$(if $(SUDO_UID),sudo),0-sudo)
SHELL = tests/harness/hand-back
endif

test: ## Run every test, after installing what is missing (root; ONLY="drain 25" picks some)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory test-stage
	@tests/run $(ONLY)

demo: ## Show slotmem at work on a throwaway pool, after installing what is missing (root)
	@tests/harness/install-packages build pool
	@$(MAKE) --no-print-directory --silent test-stage
	@tests/harness/enter 23 python3 -m demo.story

test-stage: stage
	@$(MAKE) --no-print-directory workloads

workloads: $(BUILD)/stage/opt/workloads/memload

$(BUILD)/stage/opt/workloads/memload: tests/workloads/memload.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(CFLAGS) $(WARNINGS) -pthread -o $@ $<
