# Merge this into /etc/prometheus/prometheus.yml, and put the two rule files beside it.
rule_files:
  - slotmem-records.yml
  - slotmem-alerts.yml

scrape_configs:
  # One job for each pool: the dashboards call it Pool.
  - job_name: slotmem
    scrape_interval: 30s
    # Keeps the node's name, which collectd sends as `instance`.
    honor_labels: true
    # With collectd's timestamps, an ended job or a dead node would show for five more minutes.
    honor_timestamps: false
    static_configs:
      # Every execute node, or only the central collectd. Never both: sums would double.
      - targets: ["node1.example.org:9103"]
