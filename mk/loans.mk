# See docs/figures.md.

.PHONY: loans never-worse

loans: ## Stage bursts beside a bystander, and time a loan, in a guest (root; ONLY=Speed)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@tests/guest/boot --ram 2048 --timeout 1500 python3 -m unittest -v $(addprefix -k ,$(ONLY)) loans.cases

never-worse: ## Run 100 mixed jobs without and with loans (root; ONLY=slotmem, SEED=1, HTCONDOR=25)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@experiments/loans/compare $(ONLY) $(addprefix --jobs=,$(JOBS)) $(addprefix --seed=,$(SEED)) \
		$(addprefix --condor=,$(HTCONDOR))
