# See docs/figures.md.

.PHONY: loans never-worse

loans: ## Time a loan, and what lending costs, in a guest (root)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@tests/guest/boot --ram 2048 --timeout 1500 python3 -m unittest -v loans.speed

never-worse: ## Run 100 mixed jobs without and with loans (root; ONLY=slotmem, SEED=1, HTCONDOR=25)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@experiments/loans/compare $(ONLY) $(addprefix --jobs=,$(JOBS)) $(addprefix --seed=,$(SEED)) \
		$(addprefix --condor=,$(HTCONDOR))
