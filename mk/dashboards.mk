# Grafana dashboards, and the settings of the databases behind them. See docs/dashboards.md.

.PHONY: install-dashboards dashboards dashboards-scale screenshots

NODES ?= 1000
SHARED = $(DESTDIR)$(DATADIR)/slotmem

install: install-dashboards

install-dashboards:
	install -D -m 644 -t $(SHARED)/grafana/dashboards contrib/grafana/dashboards/*.json
	install -D -m 644 -t $(SHARED)/grafana contrib/grafana/provider.yml
	install -D -m 644 -t $(SHARED)/prometheus contrib/prometheus/* docs/runbooks.md
	for name in influxdb graphite; do \
		install -D -m 644 -t $(SHARED)/$$name contrib/$$name/* && \
		install -D -m 644 -t $(SHARED)/grafana/$$name contrib/grafana/dashboards/$$name/* || exit; \
	done
	sed -i 's|@DATADIR@|$(DATADIR)|' $(SHARED)/grafana/provider.yml \
		$(SHARED)/prometheus/collectd-central.conf

dashboards: ## Regenerate the dashboards' JSON from contrib/grafana/src (needs npm)
	contrib/grafana/generate contrib/grafana/dashboards

dashboards-scale: ## Time the dashboards' queries on a simulated pool (root, 8 GiB; NODES=1000)
	@tests/harness/install-packages build pool
	@$(MAKE) --no-print-directory --silent test-stage
	@tests/dashboards/with-prometheus tests/harness/enter 23 python3 -m bench.dashboards_scale $(NODES)

screenshots: ## Draw every dashboard into build/screenshots (root, npm, 8 GiB; SCENES=pool)
	@tests/harness/install-packages build pool chromium fonts-inter
	@$(MAKE) --no-print-directory --silent test-stage
	@NODES=$(NODES) tests/dashboards/screenshots $(BUILD)/screenshots $(SCENES)
