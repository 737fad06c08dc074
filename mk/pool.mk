# Tests and the demo, on throwaway HTCondor pools. See docs/testing.md.

.PHONY: workloads

workloads: $(BUILD)/stage/opt/workloads/memload

$(BUILD)/stage/opt/workloads/memload: tests/workloads/memload.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(CFLAGS) $(WARNINGS) -pthread -o $@ $<
