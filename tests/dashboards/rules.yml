# For `promtool test rules`. Each alert has a case that fires, and near misses that do not.
rule_files:
  - ../../contrib/prometheus/slotmem-records.yml
  - ../../contrib/prometheus/slotmem-alerts.yml
evaluation_interval: 5m
group_eval_order: [slotmem-records, slotmem-alerts]

tests:
  - name: the last node goes
    interval: 5m
    input_series:
      - series: collectd_slotmem_node_bytes{job="p",instance="a",slotmem="node",type="total"}
        values: 1 1 stale
    alert_rule_test:
      - {eval_time: 15m, alertname: SlotmemNoData, exp_alerts: []}
      - eval_time: 20m
        alertname: SlotmemNoData
        exp_alerts:
          - exp_labels: {severity: critical, type: total}
            exp_annotations:
              summary: No node reports slotmem values.
              runbook: runbooks.md#slotmemnodata

  - name: one node goes, one restarts
    interval: 5m
    input_series:
      - series: collectd_slotmem_node_bytes{job="p",instance="a",slotmem="node",type="total"}
        values: 1 1 stale
      - series: collectd_slotmem_node_bytes{job="p",instance="b",slotmem="node",type="total"}
        values: 1 1 stale 1x90
    alert_rule_test:
      - {eval_time: 15m, alertname: SlotmemNodeSilent, exp_alerts: []}
      - eval_time: 20m
        alertname: SlotmemNodeSilent
        exp_alerts:
          - exp_labels: {severity: warning, job: p, instance: a}
            exp_annotations:
              summary: a has stopped reporting.
              runbook: runbooks.md#slotmemnodesilent
      - {eval_time: 7h, alertname: SlotmemNodeSilent, exp_alerts: []}

  - name: one startd stays down, one restarts
    interval: 5m
    input_series:
      - series: collectd_slotmem_startd_up{job="p",instance="a",slotmem="node"}
        values: 0x4
      - series: collectd_slotmem_startd_up{job="p",instance="b",slotmem="node"}
        values: 0 0 1 1 1
    alert_rule_test:
      - {eval_time: 10m, alertname: SlotmemStartdDown, exp_alerts: []}
      - eval_time: 15m
        alertname: SlotmemStartdDown
        exp_alerts:
          - exp_labels: {severity: warning, job: p, instance: a}
            exp_annotations:
              summary: The startd on a does not answer.
              runbook: runbooks.md#slotmemstartddown

  - name: unreadable processes, and unknown use
    interval: 5m
    input_series:
      - series: collectd_slotmem_node_processes{job="p",instance="a",slotmem="node",type="unreadable"}
        values: 2x4
      - series: collectd_slotmem_node_bytes{job="p",instance="b",slotmem="node",type="jobs_used"}
        values: NaN NaN NaN NaN NaN
      - series: collectd_slotmem_node_processes{job="p",instance="c",slotmem="node",type="unreadable"}
        values: 0x4
      - series: collectd_slotmem_node_bytes{job="p",instance="c",slotmem="node",type="jobs_used"}
        values: 0x4
    alert_rule_test:
      - {eval_time: 10m, alertname: SlotmemCannotMeasure, exp_alerts: []}
      - eval_time: 15m
        alertname: SlotmemCannotMeasure
        exp_alerts:
          - exp_labels: {severity: warning, job: p, instance: a}
            exp_annotations:
              summary: slotmem cannot measure every job on a.
              runbook: runbooks.md#slotmemcannotmeasure
          - exp_labels: {severity: warning, job: p, instance: b}
            exp_annotations:
              summary: slotmem cannot measure every job on b.
              runbook: runbooks.md#slotmemcannotmeasure

  - name: slow samples, and one slow sample
    interval: 5m
    input_series:
      - series: collectd_slotmem_sample_seconds{job="p",instance="a",slotmem="node"}
        values: 8x4
      - series: collectd_slotmem_sample_seconds{job="p",instance="b",slotmem="node"}
        values: 1 1 1 9 1
    alert_rule_test:
      - {eval_time: 10m, alertname: SlotmemSamplingSlow, exp_alerts: []}
      - eval_time: 15m
        alertname: SlotmemSamplingSlow
        exp_alerts:
          - exp_labels: {severity: warning, job: p, instance: a}
            exp_annotations:
              summary: A sample on a takes 8s.
              runbook: runbooks.md#slotmemsamplingslow

  - name: headroom that is negative, zero and unknown
    interval: 5m
    input_series:
      - series: collectd_slotmem_node_bytes{job="p",instance="a",slotmem="node",type="headroom"}
        values: -1048576 -1048576 -1048576
      - series: collectd_slotmem_node_bytes{job="p",instance="b",slotmem="node",type="headroom"}
        values: 0x3
      - series: collectd_slotmem_node_bytes{job="p",instance="c",slotmem="node",type="headroom"}
        values: NaN NaN NaN
    alert_rule_test:
      - {eval_time: 5m, alertname: SlotmemNodeShortOfMemory, exp_alerts: []}
      - eval_time: 10m
        alertname: SlotmemNodeShortOfMemory
        exp_alerts:
          - exp_labels: {severity: critical, job: p, instance: a}
            exp_annotations:
              summary: a is 1MiB short of its reserve.
              runbook: runbooks.md#slotmemnodeshortofmemory

  - name: zombie pressure that is high, low and unknown
    interval: 5m
    input_series:
      - series: collectd_slotmem_node_ratio{job="p",instance="a",slotmem="node",type="zombie_pressure"}
        values: 0.85 0.85 0.85 0
      - series: collectd_slotmem_node_ratio{job="p",instance="b",slotmem="node",type="zombie_pressure"}
        values: 0.2x3
      - series: collectd_slotmem_node_ratio{job="p",instance="c",slotmem="node",type="zombie_pressure"}
        values: NaN NaN NaN
    alert_rule_test:
      - {eval_time: 5m, alertname: SlotmemNodeClogged, exp_alerts: []}
      - eval_time: 10m
        alertname: SlotmemNodeClogged
        exp_alerts:
          - exp_labels: {severity: critical, job: p, instance: a}
            exp_annotations:
              summary: Ended jobs hold 85% of a.
              runbook: runbooks.md#slotmemnodeclogged
      - {eval_time: 15m, alertname: SlotmemNodeClogged, exp_alerts: []}

  - name: a node that stalls, one just under the limit, and one without PSI
    interval: 5m
    input_series:
      - series: collectd_slotmem_node_ratio{job="p",instance="a",slotmem="node",type="stall"}
        values: 0.3 0.3 0.3 0
      - series: collectd_slotmem_node_ratio{job="p",instance="b",slotmem="node",type="stall"}
        values: 0.1x3
      - series: collectd_slotmem_node_ratio{job="p",instance="c",slotmem="node",type="stall"}
        values: NaN NaN NaN
    alert_rule_test:
      - {eval_time: 5m, alertname: SlotmemNodeStalled, exp_alerts: []}
      - eval_time: 10m
        alertname: SlotmemNodeStalled
        exp_alerts:
          - exp_labels: {severity: warning, job: p, instance: a}
            exp_annotations:
              summary: Tasks on a keep waiting for memory.
              runbook: runbooks.md#slotmemnodestalled
      - {eval_time: 15m, alertname: SlotmemNodeStalled, exp_alerts: []}

  - name: one long excess, a run of short ones, and an ended job that lingers
    interval: 5m
    input_series:
      - series: collectd_slotmem_slot_seconds{job="p",instance="a",slotmem="slot1_1",type="exceeded"}
        values: 0+300x8
      - series: collectd_slotmem_slot_owner{job="p",instance="a",slotmem="slot1_1",type="bob"}
        values: 1x8
      - series: collectd_slotmem_slot_seconds{job="p",instance="a",slotmem="slot1_2",type="exceeded"}
        values: 100 400 700 100 400 700 100 400
      - series: collectd_slotmem_slot_owner{job="p",instance="a",slotmem="slot1_2",type="bob"}
        values: 1x8
      - series: collectd_slotmem_slot_seconds{job="p",instance="a",slotmem="slot1_3",type="exceeded"}
        values: _x7 2000
      - series: collectd_slotmem_slot_owner{job="p",instance="a",slotmem="slot1_3",type="bob"}
        values: _x7 0
    alert_rule_test:
      - {eval_time: 30m, alertname: SlotmemJobOverAllocation, exp_alerts: []}
      - eval_time: 35m
        alertname: SlotmemJobOverAllocation
        exp_alerts:
          - exp_labels: {severity: warning, job: p, instance: a, slotmem: slot1_1}
            exp_annotations:
              summary: slot1_1@a is over its allocation.
              runbook: runbooks.md#slotmemjoboverallocation

  - name: many kills, one kill, and a counter that restarts
    interval: 5m
    input_series:
      - series: collectd_slotmem_oom_kills_total{job="p",instance="a",slotmem="node"}
        values: 0+2x4 8x4
      - series: collectd_slotmem_oom_kills_total{job="p",instance="b",slotmem="node"}
        values: 0 0 1x6
      - series: collectd_slotmem_oom_kills_total{job="p",instance="c",slotmem="node"}
        values: 9 9 0x6
    alert_rule_test:
      - eval_time: 15m
        alertname: SlotmemOomKills
        exp_alerts:
          - exp_labels: {severity: warning, job: p, instance: a}
            exp_annotations:
              summary: OOM kills hit 6 jobs on a in 15 minutes.
              runbook: runbooks.md#slotmemoomkills
      - {eval_time: 40m, alertname: SlotmemOomKills, exp_alerts: []}

  - name: a new failure, and old ones
    interval: 5m
    input_series:
      - series: collectd_slotmem_actions_failed_total{job="p",instance="a",slotmem="node",type="drain"}
        values: 0 0 1x6
      - series: collectd_slotmem_actions_failed_total{job="p",instance="a",slotmem="node",type="vacate"}
        values: 4x8
    alert_rule_test:
      - {eval_time: 5m, alertname: SlotmemActionFailed, exp_alerts: []}
      - eval_time: 10m
        alertname: SlotmemActionFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: p, instance: a, type: drain}
            exp_annotations:
              summary: The action drain failed on a.
              runbook: runbooks.md#slotmemactionfailed
      - {eval_time: 30m, alertname: SlotmemActionFailed, exp_alerts: []}

  - name: an action that is off until its script is mended
    interval: 5m
    input_series:
      - series: collectd_slotmem_actions_off{job="p",instance="a",slotmem="node",type="drain"}
        values: 0 1 1 1 0
      - series: collectd_slotmem_actions_off{job="p",instance="a",slotmem="node",type="vacate"}
        values: 0x4
    alert_rule_test:
      - {eval_time: 5m, alertname: SlotmemActionOff, exp_alerts: []}
      - eval_time: 15m
        alertname: SlotmemActionOff
        exp_alerts:
          - exp_labels: {severity: warning, job: p, instance: a, type: drain}
            exp_annotations:
              summary: The action drain is off on a.
              runbook: runbooks.md#slotmemactionoff
      - {eval_time: 20m, alertname: SlotmemActionOff, exp_alerts: []}

  - name: stranded memory, with one node that does not know
    interval: 5m
    input_series:
      - series: collectd_slotmem_node_bytes{job="p",instance="a",slotmem="node",type="total"}
        values: 100x14
      - series: collectd_slotmem_node_bytes{job="p",instance="a",slotmem="node",type="stranded"}
        values: 60x12 10
      - series: collectd_slotmem_node_bytes{job="p",instance="b",slotmem="node",type="total"}
        values: 100x14
      - series: collectd_slotmem_node_bytes{job="p",instance="b",slotmem="node",type="stranded"}
        values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN
    alert_rule_test:
      - {eval_time: 55m, alertname: SlotmemMemoryStranded, exp_alerts: []}
      - eval_time: 1h
        alertname: SlotmemMemoryStranded
        exp_alerts:
          - exp_labels: {severity: info, job: p}
            exp_annotations:
              summary: 60% of the RAM of p fits no job.
              runbook: runbooks.md#slotmemmemorystranded
      - {eval_time: 65m, alertname: SlotmemMemoryStranded, exp_alerts: []}

  - name: sums leave out unknowns and headroom
    interval: 5m
    input_series:
      - series: collectd_slotmem_node_bytes{job="p",instance="a",slotmem="node",type="leftover"}
        values: 5
      - series: collectd_slotmem_node_bytes{job="p",instance="b",slotmem="node",type="leftover"}
        values: 7
      - series: collectd_slotmem_node_bytes{job="p",instance="c",slotmem="node",type="leftover"}
        values: NaN
      - series: collectd_slotmem_node_bytes{job="p",instance="c",slotmem="node",type="suspect"}
        values: NaN
      - series: collectd_slotmem_node_bytes{job="p",instance="a",slotmem="node",type="headroom"}
        values: 9
      - series: collectd_slotmem_node_slots{job="p",instance="a",slotmem="node",type="running"}
        values: 3
      - series: collectd_slotmem_node_slots{job="p",instance="c",slotmem="node",type="running"}
        values: NaN
      - series: collectd_slotmem_owner_requested_bytes{job="p",instance="a",slotmem="node",type="bob"}
        values: 10
      - series: collectd_slotmem_owner_requested_bytes{job="p",instance="b",slotmem="node",type="bob"}
        values: 1
      - series: collectd_slotmem_owner_requested_bytes{job="p",instance="c",slotmem="node",type="bob"}
        values: NaN
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="a",slotmem="node",type="bob"}
        values: 20
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="b",slotmem="node",type="bob"}
        values: 1
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="c",slotmem="node",type="bob"}
        values: NaN
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="a",slotmem="node",type="bob"}
        values: 30
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="b",slotmem="node",type="bob"}
        values: 1
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="c",slotmem="node",type="bob"}
        values: NaN
      - series: collectd_slotmem_owner_leftover_bytes{job="p",instance="a",slotmem="node",type="bob"}
        values: 40
      - series: collectd_slotmem_owner_leftover_bytes{job="p",instance="b",slotmem="node",type="bob"}
        values: 1
      - series: collectd_slotmem_owner_leftover_bytes{job="p",instance="c",slotmem="node",type="bob"}
        values: NaN
    promql_expr_test:
      - expr: job_type:slotmem_node_bytes:sum
        exp_samples:
          - labels: job_type:slotmem_node_bytes:sum{job="p",type="leftover"}
            value: 12
      - expr: job_type:slotmem_node_slots:sum
        exp_samples:
          - labels: job_type:slotmem_node_slots:sum{job="p",type="running"}
            value: 3
      - expr: job_owner:slotmem_requested_bytes:sum
        exp_samples:
          - labels: job_owner:slotmem_requested_bytes:sum{job="p",owner="bob"}
            value: 11
      - expr: job_owner:slotmem_allocated_bytes:sum
        exp_samples:
          - labels: job_owner:slotmem_allocated_bytes:sum{job="p",owner="bob"}
            value: 21
      - expr: job_owner:slotmem_used_bytes:sum
        exp_samples:
          - labels: job_owner:slotmem_used_bytes:sum{job="p",owner="bob"}
            value: 31
      - expr: job_owner:slotmem_leftover_bytes:sum
        exp_samples:
          - labels: job_owner:slotmem_leftover_bytes:sum{job="p",owner="bob"}
            value: 41

  - name: unused memory is of the nodes that know both the allocation and the use
    interval: 5m
    input_series:
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="a",slotmem="node",type="al"}
        values: 100
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="a",slotmem="node",type="al"}
        values: 30
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="b",slotmem="node",type="al"}
        values: 100
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="b",slotmem="node",type="al"}
        values: 120
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="c",slotmem="node",type="al"}
        values: 500
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="c",slotmem="node",type="al"}
        values: NaN
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="d",slotmem="node",type="al"}
        values: NaN
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="d",slotmem="node",type="al"}
        values: 40
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="a",slotmem="node",type="bob"}
        values: 128
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="a",slotmem="node",type="bob"}
        values: 200
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="c",slotmem="node",type="bob"}
        values: 128
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="c",slotmem="node",type="bob"}
        values: NaN
      - series: collectd_slotmem_owner_allocated_bytes{job="p",instance="c",slotmem="node",type="cy"}
        values: 128
      - series: collectd_slotmem_owner_used_bytes{job="p",instance="c",slotmem="node",type="cy"}
        values: NaN
    promql_expr_test:
      - expr: job_owner:slotmem_unused_bytes:sum
        exp_samples:
          - labels: job_owner:slotmem_unused_bytes:sum{job="p",owner="al"}
            value: 50
          - labels: job_owner:slotmem_unused_bytes:sum{job="p",owner="bob"}
            value: 0

  - name: accounting across a failed scrape, a restart, a new owner and a node that is new
    interval: 5m
    input_series:
      - series: collectd_slotmem_startd_up{job="p",instance="a",slotmem="node"}
        values: 1x6
      - series: collectd_slotmem_jobs_saved_total{job="p",instance="a",slotmem="node"}
        values: 5 6 _ _ 9 1 1
      - series: collectd_slotmem_jobs_lost_total{job="p",instance="a",slotmem="node"}
        values: 5 5 5 5 5 5 5
      - series: collectd_slotmem_owner_jobs_stopped_total{job="p",instance="a",slotmem="node",type="bob"}
        values: _ _ 2 2 3 1 1
      - series: collectd_slotmem_startd_up{job="p",instance="b",slotmem="node"}
        values: _ _ 1 1 1 1 1
      - series: collectd_slotmem_owner_jobs_stopped_total{job="p",instance="b",slotmem="node",type="bob"}
        values: _ _ 50 50 50 50 50
      - series: collectd_slotmem_owner_advised_bytes{job="p",instance="a",slotmem="node",type="bob"}
        values: NaN 900 NaN 100 NaN NaN NaN
      - series: collectd_slotmem_owner_wasted_byte_seconds_total{job="p",instance="a",slotmem="node",type="bob"}
        values: 0+300x6
    promql_expr_test:
      - expr: sum_over_time(job:slotmem_jobs_saved:increase5m[1h])
        eval_time: 30m
        exp_samples: [{labels: '{job="p"}', value: 5}]
      - expr: sum_over_time(job:slotmem_jobs_lost:increase5m[1h])
        eval_time: 30m
        exp_samples: [{labels: '{job="p"}', value: 0}]
      - expr: sum_over_time(job_owner:slotmem_jobs_stopped:increase5m[1h])
        eval_time: 30m
        exp_samples: [{labels: '{job="p",owner="bob"}', value: 4}]
      - expr: max_over_time(job_owner:slotmem_advised_bytes:max5m[1h])
        eval_time: 30m
        exp_samples: [{labels: '{job="p",owner="bob"}', value: 900}]
      - expr: sum_over_time(job_owner:slotmem_wasted_byte_seconds:increase5m[1h])
        eval_time: 30m
        exp_samples: [{labels: '{job="p",owner="bob"}', value: 1800}]
