# More jobs in idle memory. See docs/figures.md.

.PHONY: overcommit-model overcommit overcommit-guarantee

MODEL = experiments/overcommit/model.c experiments/overcommit/mixes.c
$(BUILD)/unit-tests: $(call objects,$(MODEL),sanitized)

$(BUILD)/overcommit-model: $(call objects,experiments/overcommit/simulate.c $(MODEL),obj) $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) $(LINKING) $^ $(LIBS) -o $@

overcommit-model: $(BUILD)/overcommit-model ## Run the lender's plan on a modelled node (CURVES=FILE)
	@$< $(CURVES)

overcommit: ## Run one queue with MEMORY at the RAM, above it, and under the policy (root; HTCONDOR=23)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@$(LOANS_GUEST) python3 -m overcommit.pace $(OPTIONS)

overcommit-guarantee: ## Let all jobs of an overcommitted node fill their slots at once, 20 times (root)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@$(LOANS_GUEST) python3 -m overcommit.guarantee $(OPTIONS)

-include $(wildcard $(BUILD)/*/experiments/*/*.d)
