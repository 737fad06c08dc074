import * as f from "./formats";
import { annotation, frame } from "./frame";
import { panels, stacked } from "./panels";
import { NODE, SLOT, by, lastSeen, ownerOfSlot, prometheus, running, value } from "./promql";
import { menu } from "./source";

const { stat, label, graph } = panels(prometheus);

/** The graphs of one job's memory. `job` gives the query for one of its values. */
export function jobGraphs(job: (name: string) => string) {
  const line = (name: string, color: string, value: string, dashed = false) =>
    ({ name, color, dashed, expr: `max(${job(value)})` });
  return [
    graph("Use against allocation",
      "Used is RAM that the kernel cannot just drop. Limit appears only with a cgroup limit, " +
        "and rises in steps while the job borrows.", f.BYTES, [
        line("Allocated", "orange", "slot_bytes-allocated"),
        line("Requested", "blue", "slot_bytes-requested", true),
        line("Limit", "red", "slot_bytes-limit", true),
        line("Used", "green", "slot_bytes-used"),
        line("Peak", "purple", "slot_bytes-peak", true),
      ]).height(10),
    stacked(graph("Programs",
      "The largest programs by name, and the rest as one. Together they are Used. " +
        "The job chooses these names.", f.BYTES, [{
        name: "Programs",
        legend: "{{type}}",
        expr: `max by (type) (${job("process_bytes")}) > 0`,
      }])).height(10),
    graph("Kinds of memory",
      "Shared and kernel memory are part of Used; swap and page cache are not. " +
        "Cache needs a cgroup.",
      f.BYTES, [
        line("Shared", "purple", "slot_bytes-shared"),
        line("Kernel", "yellow", "slot_bytes-kernel"),
        line("Swap", "red", "slot_bytes-swap", true),
        line("Cache", "blue", "slot_bytes-cache"),
      ]).span(8),
    graph("Stall", "The share of time in which the job waited for memory.", f.STALL,
      [line("Stall", "purple", "slot_ratio-stall")])
      .noValue("No data. It needs cgroup v2 with PSI.")
      .span(8),
    graph("Processes", "Defunct processes hold a PID and no memory.", f.COUNT, [
      line("Live", "green", "slot_processes-live"),
      line("Defunct", "blue", "slot_processes-defunct"),
    ]).span(8),
  ];
}

const job = (name: string) => running(name, SLOT);
const age = value("slot_seconds-running", SLOT);
const over = value("slot_seconds-exceeded", SLOT);

export const slot = frame(prometheus, "node", "Slot",
  "One slot's job against its allocation and its limit.")
  .withVariable(
    menu(prometheus, "slot", "Slot",
      `label_values(${value("slot_seconds-running", NODE)}, slotmem)`),
  )
  .annotations([
    annotation("New job", "yellow", "A new job in this slot",
      `${age} unless ${lastSeen(age)} <= ${age}`),
    annotation("Over allocation", "orange", "The job went over its allocation",
      `${over} > 0 unless (${lastSeen(over)} > 0) <= ${over}`),
  ])
  .withPanel(
    label("Owner", "Who runs a job in this slot now.", f.COUNT, "owner",
      by(["owner"], ownerOfSlot(SLOT))),
  )
  .withPanel(stat("Cluster", "The job's ClusterId.", f.COUNT, job("slot_job-cluster")))
  .withPanel(stat("Proc", "The job's ProcId.", f.COUNT, job("slot_job-proc")))
  .withPanel(stat("Running", "How long the job has run.", f.SECONDS, job("slot_seconds-running")))
  .withPanel(stat("Peak", "This job's highest use.", f.BYTES, job("slot_bytes-peak")))
  .withPanel(
    stat("Fullness", "Used memory and swap over allocated.", f.FULLNESS, job("slot_ratio-used")),
  )
  .withPanel(
    stat("Over for", "How long the job has been over its allocation, without a break.", f.OVER_FOR,
      job("slot_seconds-exceeded")),
  )
  .withPanel(
    stat("Time to limit",
      "When the job reaches the kernel's limit at its present growth; one day at most. " +
        "A loan may then raise the limit. Unknown without a cgroup limit.",
      f.TO_LIMIT, job("slot_seconds-to_limit")),
  );
jobGraphs(job).forEach((panel) => slot.withPanel(panel));
