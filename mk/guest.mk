# See docs/figures.md.

.PHONY: accuracy

accuracy: ## Compare slotmem with the truth, HTCondor and RSS (root; QUICK=1, CGROUP="none v2 v1")
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@experiments/accuracy/compare $(if $(QUICK),--quick) $(addprefix --cgroup=,$(CGROUP))
