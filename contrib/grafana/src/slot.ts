import { BigValueTextMode } from "@grafana/grafana-foundation-sdk/common";
import { annotation, frame, nodeEvents, nodeVariable, variable } from "./frame";
import * as p from "./panels";
import { NODE, SLOT, lastSeen, ownerOfSlot, running, value } from "./promql";

const job = (name: string) => running(name, SLOT);
const age = value("slot_seconds-running", SLOT);

export const slot = frame("Slot", "One slot's job against its allocation and its limit.")
  .withVariable(nodeVariable())
  .withVariable(variable("slot", "Slot", value("slot_seconds-running", NODE), "slotmem"))
  .annotations([
    annotation("New job", "yellow", "A new job in this slot",
      `${age} unless ${lastSeen(age)} <= ${age}`),
    ...nodeEvents(),
  ])
  .withPanel(
    p.stat("Owner", "Who runs a job in this slot now.", p.COUNT, ownerOfSlot(SLOT))
      .displayName("${__field.labels.owner}")
      .textMode(BigValueTextMode.Name),
  )
  .withPanel(p.stat("Cluster", "The job's ClusterId.", p.COUNT, job("slot_job-cluster")))
  .withPanel(p.stat("Proc", "The job's ProcId.", p.COUNT, job("slot_job-proc")))
  .withPanel(p.stat("Running", "How long the job has run.", p.SECONDS, job("slot_seconds-running")))
  .withPanel(p.stat("Peak", "This job's highest sampled use.", p.BYTES, job("slot_bytes-peak")))
  .withPanel(
    p.stat("Fullness", "Used memory and swap over allocated.", p.FULLNESS, job("slot_ratio-used")),
  )
  .withPanel(
    p.stat("Over for", "How long the job has been over its allocation, without a break.",
      { ...p.SECONDS, steps: ["green", [1, "orange"], [600, "red"]] },
      job("slot_seconds-exceeded")),
  )
  .withPanel(
    p.stat("Time to limit",
      "When the job reaches the kernel's limit at its present growth; one day at most. " +
        "Unknown without a cgroup limit.", p.TO_LIMIT, job("slot_seconds-to_limit")),
  )
  .withPanel(
    p.graph("Use against allocation",
      "Used is RAM that the kernel cannot just drop. Limit appears only with a cgroup limit.",
      p.BYTES, [
        { name: "Used", color: "green", expr: job("slot_bytes-used") },
        { name: "Requested", color: "blue", expr: job("slot_bytes-requested") },
        { name: "Allocated", color: "orange", expr: job("slot_bytes-allocated") },
        { name: "Limit", color: "red", expr: job("slot_bytes-limit") },
      ]).height(10),
  )
  .withPanel(
    p.stacked(p.graph("Programs",
      "The largest programs by name, and the rest as one. Together they are Used. " +
        "The job chooses these names.", p.BYTES,
      [{ name: "Programs", legend: "{{type}}", expr: `(${job("process_bytes")}) > 0` }]))
      .height(10),
  )
  .withPanel(
    p.graph("Shared, swap and cache",
      "Shared memory is part of Used; swap and page cache are not. Cache needs a cgroup.",
      p.BYTES, [
        { name: "Shared", color: "purple", expr: job("slot_bytes-shared") },
        { name: "Swap", color: "red", expr: job("slot_bytes-swap") },
        { name: "Cache", color: "blue", expr: job("slot_bytes-cache") },
      ]).span(8),
  )
  .withPanel(
    p.graph("Stall", "The share of time in which the job waited for memory.", p.STALL,
      [{ name: "Stall", color: "purple", expr: job("slot_ratio-stall") }])
      .noValue("Unknown: needs cgroup v2 with PSI")
      .span(8),
  )
  .withPanel(
    p.graph("Processes", "Defunct processes hold a PID and no memory.", p.COUNT, [
      { name: "Live", color: "green", expr: job("slot_processes-live") },
      { name: "Defunct", color: "blue", expr: job("slot_processes-defunct") },
    ]).span(8),
  );
