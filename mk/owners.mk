# `slotmem report` on a long history. See docs/figures.md.

.PHONY: bench-report

bench-report: ## Time report and condor_history on one history (root, 4 GB of disk; RECORDS=1000000)
	@tests/harness/install-packages build pool
	@$(MAKE) --no-print-directory --silent test-stage
	@tests/harness/enter $(or $(HTCONDOR),25) python3 -m bench.report $(or $(RECORDS),1000000)
