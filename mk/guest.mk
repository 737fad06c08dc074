# Beyond the guest tests that `make test` runs. See docs/contributing.md and docs/figures.md.

.PHONY: test-guest-25 accuracy

test-guest-25: ## Run the guest tests with HTCondor 25, on cgroup v2 (root; ONLY=oom picks some)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory test-stage
	@tests/guest/run --condor 25 $(ONLY)

accuracy: ## Compare slotmem with the truth, HTCondor and RSS (root; QUICK=1, CGROUP="none v2 v1")
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@experiments/accuracy/compare $(if $(QUICK),--quick) $(addprefix --cgroup=,$(CGROUP))
