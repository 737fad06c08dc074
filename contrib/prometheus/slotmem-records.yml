# Sums for a pool and for its owners: few series, cheap to query over months or to federate.
# `>= 0` drops NaN, which stands for unknown and would blank the whole sum.
groups:
  - name: slotmem-records
    rules:
      # Headroom can be negative, and one node's surplus does not help another.
      - record: job_type:slotmem_node_bytes:sum
        expr: sum by (job, type) (collectd_slotmem_node_bytes{type!="headroom"} >= 0)
      - record: job_type:slotmem_node_slots:sum
        expr: sum by (job, type) (collectd_slotmem_node_slots >= 0)
      # A ratio or a difference takes only the nodes that know both of its parts. Otherwise an
      # unknown part would count as 0.
      - record: job:slotmem_stranded:ratio
        expr: |
          sum by (job) (collectd_slotmem_node_bytes{type="stranded"} >= 0)
            / sum by (job) (collectd_slotmem_node_bytes{type="total"}
                and ignoring (type) collectd_slotmem_node_bytes{type="stranded"} >= 0)
      - record: job_owner:slotmem_unused_bytes:sum
        expr: |
          clamp_min(sum by (job, owner) (label_replace(
            collectd_slotmem_owner_allocated_bytes - collectd_slotmem_owner_used_bytes >= -Inf,
            "owner", "$1", "type", "(.*)")), 0)
      - record: job_owner:slotmem_requested_bytes:sum
        expr: |
          sum by (job, owner) (label_replace(
            collectd_slotmem_owner_requested_bytes >= 0, "owner", "$1", "type", "(.*)"))
      - record: job_owner:slotmem_allocated_bytes:sum
        expr: |
          sum by (job, owner) (label_replace(
            collectd_slotmem_owner_allocated_bytes >= 0, "owner", "$1", "type", "(.*)"))
      - record: job_owner:slotmem_used_bytes:sum
        expr: |
          sum by (job, owner) (label_replace(
            collectd_slotmem_owner_used_bytes >= 0, "owner", "$1", "type", "(.*)"))
      - record: job_owner:slotmem_leftover_bytes:sum
        expr: |
          sum by (job, owner) (label_replace(
            collectd_slotmem_owner_leftover_bytes >= 0, "owner", "$1", "type", "(.*)"))
      # The Job dashboard searches this. With the id as a value, there is one series for each slot
      # however many jobs run, and with both parts in it, one comparison finds the job.
      - record: slot:slotmem_job:id
        expr: |
          collectd_slotmem_slot_job{type="cluster"} * 1e6
            + ignoring (type) collectd_slotmem_slot_job{type="proc"}

  # For the Accounting dashboard, which adds these up over a month.
  - name: slotmem-accounting
    interval: 5m
    rules:
      - record: job_owner:slotmem_wasted_byte_seconds:increase5m
        expr: |
          sum by (job, owner) (label_replace(
            increase(collectd_slotmem_owner_wasted_byte_seconds_total[5m]),
            "owner", "$1", "type", "(.*)"))
      - record: job_owner:slotmem_advised_bytes:max5m
        expr: |
          max by (job, owner) (label_replace(
            max_over_time(collectd_slotmem_owner_advised_bytes[5m]) > 0,
            "owner", "$1", "type", "(.*)"))
      - record: job_owner:slotmem_slot_requested_bytes:max
        expr: |
          max by (job, owner) (label_replace(
            (collectd_slotmem_slot_owner == 1) * on (job, instance, slotmem) group_left ()
              (collectd_slotmem_slot_bytes{type="requested"} > 0),
            "owner", "$1", "type", "(.*)"))
      - record: job_owner:slotmem_slot_peak_bytes:max
        expr: |
          max by (job, owner) (label_replace(
            (collectd_slotmem_slot_owner == 1) * on (job, instance, slotmem) group_left ()
              (collectd_slotmem_slot_bytes{type="peak"} > 0),
            "owner", "$1", "type", "(.*)"))

      # increase() would give fractions of a job, and miss those between two of its windows. These
      # take the newest count less the one before, or all of it after a reset.
      - record: job:slotmem_jobs_saved:increase5m
        expr: |
          sum by (job) (
            last_over_time(collectd_slotmem_jobs_saved_total[5m])
              - last_over_time(collectd_slotmem_jobs_saved_total[1h] offset 5m) >= 0
            or last_over_time(collectd_slotmem_jobs_saved_total[5m])
              < last_over_time(collectd_slotmem_jobs_saved_total[1h] offset 5m))
      - record: job:slotmem_jobs_lost:increase5m
        expr: |
          sum by (job) (
            last_over_time(collectd_slotmem_jobs_lost_total[5m])
              - last_over_time(collectd_slotmem_jobs_lost_total[1h] offset 5m) >= 0
            or last_over_time(collectd_slotmem_jobs_lost_total[5m])
              < last_over_time(collectd_slotmem_jobs_lost_total[1h] offset 5m))
      # An owner who is new on a node that was seen before has no earlier count, and began at 0.
      - record: job_owner:slotmem_jobs_stopped:increase5m
        expr: |
          sum by (job, owner) (label_replace(
            (last_over_time(collectd_slotmem_owner_jobs_stopped_total[5m]) > 0)
              - last_over_time(collectd_slotmem_owner_jobs_stopped_total[1h] offset 5m) >= 0
            or (last_over_time(collectd_slotmem_owner_jobs_stopped_total[5m]) > 0)
              and on (job, instance) last_over_time(collectd_slotmem_startd_up[1h] offset 5m),
            "owner", "$1", "type", "(.*)")) > 0
