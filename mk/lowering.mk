# Real JVMs whose requests are lowered, in a guest. See docs/figures.md.

.PHONY: lowered-jvms

lowered-jvms: ## Lower twelve JVMs that need their slots (root; TRIALS="cluster dag killed")
	@tests/harness/install-packages build pool guest default-jdk-headless
	@$(MAKE) --no-print-directory --silent loans-jre-stage
	@javac -d $(BUILD)/loans/jre-stage/opt/workloads experiments/lowering/Heap.java
	@SLOTMEM_STAGE=$(BUILD)/loans/jre-stage $(LOANS_GUEST) python3 -m lowering.jvms $(TRIALS)
