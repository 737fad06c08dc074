# Lending on a node whose memory is all allocated, in a guest. See docs/figures.md.
# Each takes HTCONDOR=23, and OPTIONS=--help lists its sizes.

.PHONY: never-worse loans loans-guarantee loans-pace loans-stage loans-jre-stage

LOANS_GUEST = tests/guest/boot --condor $(or $(HTCONDOR),25) --ram 2048 --timeout 1800

never-worse: ## Run 100 mixed jobs without and with loans (root; ONLY=slotmem, SEED=1, HTCONDOR=25)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@experiments/loans/compare $(ONLY) $(addprefix --jobs=,$(JOBS)) $(addprefix --seed=,$(SEED)) \
		$(addprefix --condor=,$(HTCONDOR)) $(OPTIONS)

loans-guarantee: ## Run a node out of memory 20 times, with loans out and slotmem stopped (root)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent test-stage
	@$(LOANS_GUEST) python3 -m loans.guarantee $(OPTIONS)

loans-pace: ## Compare the work of jobs within their slots, and a JVM's heap, with and without (root)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent loans-jre-stage
	@SLOTMEM_STAGE=$(BUILD)/loans/jre-stage $(LOANS_GUEST) python3 -m loans.pace $(OPTIONS)

loans: ## Time a loan, and measure the whole cost with cgroups, beside the release (root)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent loans-stage
	@SLOTMEM_STAGE=$(BUILD)/loans/stage $(LOANS_GUEST) python3 -m loans.speed $(OPTIONS)

loans-stage: test-stage $(BUILD)/bench/crowd
	$(RM) -r $(BUILD)/loans/stage && mkdir -p $(BUILD)/loans
	cp -aT $(BUILD)/stage $(BUILD)/loans/stage
	cp $(BUILD)/bench/crowd $(BUILD)/loans/stage/opt/workloads/

loans-jre-stage: test-stage $(BUILD)/loans/jre
	$(RM) -r $(BUILD)/loans/jre-stage
	cp -alT $(BUILD)/loans/jre $(BUILD)/loans/jre-stage
	cp -aT $(BUILD)/stage $(BUILD)/loans/jre-stage

$(BUILD)/loans/jre:
	experiments/loans/fetch-jre $@
