# Fuzzing, sanitizers, staged faults and the soak test. See docs/contributing.md.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
SAMPLES ?= 100000

.PHONY: fuzz soak test-out-of-memory tsan-plugins

WORKLOADS = $(BUILD)/stage/opt/workloads

workloads: $(WORKLOADS)/faults.so
test-stage: tsan-plugins

$(WORKLOADS)/faults.so: tests/workloads/faults.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -O2 -g $(WARNINGS) -fPIC -shared -pthread -o $@ $<

TSAN_PLUGINS = $(PLUGINS:$(BUILD)/%=$(BUILD)/tsan/%)

tsan-plugins:
	@$(MAKE) --no-print-directory -s BUILD=$(BUILD)/tsan CFLAGS="-O1 -g -fsanitize=thread" \
		$(TSAN_PLUGINS)
	@install -D -m 644 -t $(WORKLOADS)/tsan $(TSAN_PLUGINS)

# The unit tests replay the corpus, so only `make fuzz` needs clang.
FUZZ_TARGETS = $(wildcard tests/fuzz/targets*.c) \
	$(call sources,collectd/options.c collectd/reader_config.c)

$(call objects,$(FUZZ_TARGETS),sanitized) $(call objects,$(FUZZ_TARGETS),fuzzing): \
	LANGUAGE += $(COLLECTD)
$(BUILD)/unit-tests: $(call objects,tests/fuzz/replay.c $(FUZZ_TARGETS),sanitized)
$(BUILD)/unit-tests $(BUILD)/fuzzer: LIBS += -Wl,--wrap=child_stream

$(BUILD)/fuzzing/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(FUZZ_CC) $(LANGUAGE) $(SANITIZE) -fsanitize=fuzzer-no-link,float-cast-overflow \
		-MMD -MP -c $< -o $@

$(BUILD)/fuzzer: $(call objects,tests/fuzz/libfuzzer.c $(FUZZ_TARGETS) $(CORE),fuzzing)
	$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer $^ $(LIBS) -o $@

fuzz: ## Fuzz each parser for FUZZ_SECONDS (needs clang and libFuzzer; ONLY="ads state" picks some)
	@command -v $(FUZZ_CC) >/dev/null || { echo "Install clang and libclang-rt-dev." >&2; exit 2; }
	@$(MAKE) --no-print-directory -s $(BUILD)/fuzzer
	@tests/fuzz/fuzz $(BUILD) $(FUZZ_SECONDS) $(ONLY)

soak: ## Take SAMPLES samples under job churn, and check that nothing grows (root)
	@tests/harness/install-packages build pool
	@$(MAKE) --no-print-directory -s stage workloads
	@tests/harness/enter 25 python3 -m soak.churn $(SAMPLES)

# This is an experiment, since a guest that thrashes in emulation takes too uncertain a time.
test-out-of-memory: ## Check that alerts and actions come on a guest that is out of memory (root)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory -s stage workloads
	@tests/guest/boot --ram 2560 python3 -m unittest -v shortage.out_of_memory
