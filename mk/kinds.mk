# Kinds of job that need more than the usual guest has. See docs/contributing.md.

.PHONY: test-kinds

test-kinds: ## Run Docker, Apptainer, LVM and other kinds of job in a guest (root; ONLY=docker)
	@tests/harness/install-packages build pool guest
	@$(MAKE) --no-print-directory test-stage
	@tests/guest/boot --image full --condor $(or $(HTCONDOR),25) --ram 2560 --timeout 2400 \
		python3 -m unittest discover -v -t /opt/tests -s /opt/tests/guest/full \
		$(addprefix -k ,$(ONLY))
