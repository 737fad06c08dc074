# The experiments on peaks and advice. See docs/figures.md.

.PHONY: advice short-jobs

advice: ## Run jobs at the size that `slotmem report` advises, under hard limits (root; SEED=1 HTCONDOR=25)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory -s stage workloads
	@install /usr/bin/xz $(BUILD)/stage/opt/workloads
	@tests/guest/boot --condor $(HTCONDOR) --ram 3072 --timeout 3000 \
		python3 -m accuracy.advice $(or $(SEED),1)

short-jobs: ## Count the two-second jobs in 64 slots that get their true peak (root; JOBS=192 HTCONDOR=25)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory -s stage workloads
	@tests/harness/enter $(HTCONDOR) python3 -m accuracy.short_jobs $(or $(JOBS),192)
	@tests/guest/boot --condor $(HTCONDOR) --ram 3072 --timeout 3000 \
		python3 -m accuracy.short_jobs $(or $(JOBS),192)
