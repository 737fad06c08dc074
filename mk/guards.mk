# A long run of the actions against crashes. See docs/contributing.md.

SEED ?= 1
HTCONDOR ?= 25

.PHONY: chaos
chaos: ## Run 200 jobs while collectd is killed at random (root; SEED=1 HTCONDOR=25)
	@tests/harness/install-packages build pool
	@$(MAKE) --no-print-directory --silent test-stage
	@tests/harness/enter $(HTCONDOR) env SEED=$(SEED) python3 -m unittest -v chaos.actions
