# slotmem beside its peers. See docs/figures.md.

.PHONY: bench bench-whole bench-stage

bench: ## Measure CPU and memory beside other monitors (root, 30 minutes; LOAD="idle busy")
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory --silent bench-stage
	@SLOTMEM_STAGE=$(abspath $(BUILD)/bench/stage) experiments/bench/compare \
		$(addprefix --load=,$(LOAD)) $(OPTIONS)

bench-whole: ## Measure all that slotmem adds to a node of 256 slots (root, 20 minutes)
	@tests/harness/install-packages build pool
	@$(MAKE) --no-print-directory --silent bench-stage
	@SLOTMEM_STAGE=$(abspath $(BUILD)/bench/stage) experiments/bench/compare-whole $(OPTIONS)

bench-stage: test-stage $(BUILD)/bench/process-exporter $(BUILD)/bench/crowd
	cp -aT $(BUILD)/stage $(BUILD)/bench/stage
	cp $(filter $(BUILD)/%,$^) $(BUILD)/bench/stage/opt/workloads/

$(BUILD)/bench/crowd: experiments/bench/crowd.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CFLAGS) $(WARNINGS) -o $@ $<

# Unpacked and not installed, since its package starts a service.
$(BUILD)/bench/process-exporter:
	@mkdir -p $(@D)
	cd $(@D) && apt-get -qq download prometheus-process-exporter
	dpkg-deb -x $(@D)/prometheus-process-exporter_*.deb $(@D)/unpacked
	cp $(@D)/unpacked/usr/bin/prometheus-process-exporter $@
