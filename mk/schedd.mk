# The daemon beside the schedd: its cost, its speed and its crashes. See docs/figures.md.

.PHONY: bench-schedd

SCHEDD_TRIALS = cost:20000 cost:200000 dag-cost:200000 rerun crowd chaos:1

bench-schedd: ## Try the daemon beside the schedd (root, 25 minutes; TRIALS="cost:20000 rerun")
	@tests/harness/install-packages build pool
	@$(MAKE) --no-print-directory --silent test-stage
	@status=0; for trial in $(or $(TRIALS),$(SCHEDD_TRIALS)); do \
		tests/harness/enter $(or $(HTCONDOR),25) python3 -m bench.schedd \
			$$(echo $$trial | tr : ' ') || status=1; done; exit $$status
