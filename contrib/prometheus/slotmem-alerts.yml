# Alerts for people. Actions on a node do not depend on them. Needs slotmem-records.yml.
# An unknown value is NaN or absent, so no comparison with it holds.
groups:
  - name: slotmem-alerts
    rules:
      - alert: SlotmemNoData
        expr: |
          absent(collectd_slotmem_node_bytes{type="total"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "No node reports slotmem values."
          runbook: runbooks.md#slotmemnodata

      # Not `up`, which says nothing about the nodes behind a central collectd.
      - alert: SlotmemNodeSilent
        expr: |
          max by (job, instance) (present_over_time(collectd_slotmem_node_bytes{type="total"}[6h]))
            unless on (job, instance) collectd_slotmem_node_bytes{type="total"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has stopped reporting."
          runbook: runbooks.md#slotmemnodesilent

      - alert: SlotmemStartdDown
        expr: |
          max by (job, instance) (collectd_slotmem_startd_up) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The startd on {{ $labels.instance }} does not answer."
          runbook: runbooks.md#slotmemstartddown

      # Only NaN differs from itself.
      - alert: SlotmemCannotMeasure
        expr: |
          count by (job, instance) (
            collectd_slotmem_node_processes{type="unreadable"} > 0
            or collectd_slotmem_node_bytes{type="jobs_used"}
              != collectd_slotmem_node_bytes{type="jobs_used"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "slotmem cannot measure every job on {{ $labels.instance }}."
          runbook: runbooks.md#slotmemcannotmeasure

      - alert: SlotmemSamplingSlow
        expr: |
          max by (job, instance) (collectd_slotmem_sample_seconds) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A sample on {{ $labels.instance }} takes {{ $value | humanizeDuration }}."
          runbook: runbooks.md#slotmemsamplingslow

      - alert: SlotmemNodeShortOfMemory
        expr: |
          -max by (job, instance) (collectd_slotmem_node_bytes{type="headroom"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanize1024 }}B short of its reserve."
          runbook: runbooks.md#slotmemnodeshortofmemory

      - alert: SlotmemNodeClogged
        expr: |
          max by (job, instance) (collectd_slotmem_node_ratio{type="zombie_pressure"}) > 0.25
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Ended jobs hold {{ $value | humanizePercentage }} of {{ $labels.instance }}."
          runbook: runbooks.md#slotmemnodeclogged

      - alert: SlotmemNodeStalled
        expr: |
          max by (job, instance) (collectd_slotmem_node_ratio{type="stall"}) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Tasks on {{ $labels.instance }} keep waiting for memory."
          runbook: runbooks.md#slotmemnodestalled

      # The plugin times each job. `for` would time the slot's name, which jobs reuse.
      # An ended job's owner is 0 at once, while its other series linger.
      - alert: SlotmemJobOverAllocation
        expr: |
          max by (job, instance, slotmem) (collectd_slotmem_slot_seconds{type="exceeded"} > 1800)
            and on (job, instance, slotmem) collectd_slotmem_slot_owner == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.slotmem }}@{{ $labels.instance }} is over its allocation."
          runbook: runbooks.md#slotmemjoboverallocation

      - alert: SlotmemOomKills
        expr: |
          sum by (job, instance) (round(increase(collectd_slotmem_oom_kills_total[15m]))) >= 3
        labels: {severity: warning}
        annotations:
          summary: "OOM kills hit {{ $value }} jobs on {{ $labels.instance }} in 15 minutes."
          runbook: runbooks.md#slotmemoomkills

      - alert: SlotmemActionFailed
        expr: |
          sum by (job, instance, type) (increase(collectd_slotmem_actions_failed_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The action {{ $labels.type }} failed on {{ $labels.instance }}."
          runbook: runbooks.md#slotmemactionfailed

      - alert: SlotmemActionOff
        expr: |
          max by (job, instance, type) (collectd_slotmem_actions_off) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The action {{ $labels.type }} is off on {{ $labels.instance }}."
          runbook: runbooks.md#slotmemactionoff

      - alert: SlotmemMemoryStranded
        expr: |
          job:slotmem_stranded:ratio > 0.2
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the RAM of {{ $labels.job }} fits no job."
          runbook: runbooks.md#slotmemmemorystranded
