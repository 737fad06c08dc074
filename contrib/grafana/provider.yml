# Copy it to /etc/grafana/provisioning/dashboards/slotmem.yml, and restart Grafana.
apiVersion: 1
providers:
  - name: slotmem
    folder: slotmem
    type: file
    options:
      path: @DATADIR@/slotmem/grafana/dashboards
