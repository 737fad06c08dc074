# See docs/figures.md.

.PHONY: blackhole

blackhole: ## Clog a guest's memory under 40 jobs, without and with slotmem (root; ONLY=midway)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@experiments/blackhole/compare $(ONLY) $(addprefix --jobs=,$(JOBS))
