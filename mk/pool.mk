# Tests and the demo, on throwaway HTCondor pools. See docs/contributing.md.
# They compile in a second make, which starts only once the packages are there.

.PHONY: test test-all demo test-stage workloads

ifeq ($(MAKELEVEL)-$(if $(SUDO_UID),sudo),0-sudo)
SHELL = tests/harness/hand-back
endif

test: ## Run the quick tests, after installing what is missing (root; ONLY="drain 23" picks some)
test-all: ## Run every test: the long ones, both versions of HTCondor, and every guest (root)
test test-all:
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent -j"$$(nproc)" test-stage
	@tests/run $(if $(filter test-all,$@),--all) $(ONLY)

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
