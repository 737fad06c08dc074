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
      - record: job:slotmem_stranded:ratio
        expr: |
          job_type:slotmem_node_bytes:sum{type="stranded"}
            / ignoring (type) job_type:slotmem_node_bytes:sum{type="total"}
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
