# Grafana dashboards and Prometheus rules. See docs/dashboards.md.

.PHONY: install-dashboards dashboards dashboards-scale

install: install-dashboards

install-dashboards:
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/slotmem/grafana/dashboards contrib/grafana/dashboards/*
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/slotmem/grafana contrib/grafana/provider.yml
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/slotmem/prometheus contrib/prometheus/* docs/runbooks.md
	sed -i 's|@DATADIR@|$(DATADIR)|' $(DESTDIR)$(DATADIR)/slotmem/grafana/provider.yml \
		$(DESTDIR)$(DATADIR)/slotmem/prometheus/collectd-central.conf

dashboards: ## Regenerate the dashboards' JSON from contrib/grafana/src (needs npm)
	contrib/grafana/generate contrib/grafana/dashboards

dashboards-scale: ## Time the dashboards' queries on a simulated pool (root, 8 GiB; NODES=1000)
	@tests/harness/install-packages build pool
	@$(MAKE) --no-print-directory --silent test-stage
	@tests/dashboards/with-prometheus tests/harness/enter 23 python3 -m dashboards.scale $(NODES)
