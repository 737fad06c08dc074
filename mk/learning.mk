# What learning gains, and what it costs. See docs/figures.md.

.PHONY: replay-traces bench-learning

replay-traces: $(BUILD)/slotmem ## Score learning on histories, submitted once and twice (TRACES=DIR of *.json)
	@experiments/bench/traces $(BUILD)/slotmem $(wildcard $(TRACES)/*.json)

bench-learning: ## Try learning on a pool (root, 15 minutes; TRIALS="mix raise lower replay")
	@tests/harness/install-packages build pool
	@$(MAKE) --no-print-directory --silent test-stage
	@for trial in $(or $(TRIALS),mix raise lower replay); do \
		tests/harness/enter $(or $(HTCONDOR),25) python3 -m bench.learning $$trial \
			$(or $(RECORDS),1000000) || exit; done
