# tests/unit/fake_node.c answers for HTCondor's tools, since a fork under ASan takes milliseconds.
$(BUILD)/unit-tests: LIBS += -Xlinker --wrap=condor_run
