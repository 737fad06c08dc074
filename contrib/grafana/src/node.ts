import { frame, nodeEvents, nodeVariable } from "./frame";
import * as p from "./panels";
import { NODE, eventsInRange, ownerOfSlot, running, value } from "./promql";

const here = (name: string) => value(name, NODE);

const ofSlots = (name: string, format: p.Format, source: string): p.Column => ({
  name,
  format,
  keys: ["instance", "slotmem"],
  expr: running(source, NODE),
});

export const node = frame("Node", "Where one node's memory went, and what was done.")
  .withVariable(nodeVariable())
  .annotations(nodeEvents())
  .withPanel(p.stat("RAM", "The node's physical memory.", p.BYTES, here("node_bytes-total")))
  .withPanel(
    p.stat("Headroom", "Available memory less the Reserve. Below 0, the node is short.",
      p.HEADROOM, here("node_bytes-headroom")),
  )
  .withPanel(
    p.stat("Zombie pressure", "The share of RAM that ended jobs hold.", p.ZOMBIES,
      here("node_ratio-zombie_pressure")),
  )
  .withPanel(p.stat("Jobs", "Slots that run a job.", p.COUNT, here("node_slots-running")))
  .withPanel(
    p.stat("Over allocation", "Jobs whose used memory and swap exceed their slot's size.",
      p.BAD_COUNT, here("node_slots-exceeded")),
  )
  .withPanel(
    p.stat("OOM kills", "Jobs hit by the OOM killer in this time range.", p.BAD_COUNT,
      eventsInRange("oom_kills", NODE)),
  )
  .withPanel(
    p.stat("Startd", "Whether the startd answers. Sizes and owners come from it.", p.UP,
      here("startd_up")),
  )
  .withPanel(
    p.stat("Sample time", "How long slotmem's last sample took.",
      { ...p.SECONDS, steps: ["green", [1, "orange"], [5, "red"]] }, here("sample_seconds")),
  )
  .withPanel(
    p.stacked(p.graph("Where the memory went",
      "Together, the node's RAM. Other is logins, services, the kernel and suspects. " +
        "Available includes the page cache that can be dropped.", p.BYTES, [
        { name: "Jobs", color: "green", expr: here("node_bytes-jobs_used") },
        { name: "Leftover", color: "red", expr: here("node_bytes-leftover") },
        { name: "Other", color: "yellow", expr: here("node_bytes-other") },
        { name: "Available", color: "blue", expr: here("node_bytes-available") },
      ])),
  )
  .withPanel(
    p.graph("Promised and really free",
      "New jobs are at risk while HTCondor has more left to allocate than the node has headroom.",
      p.BYTES, [
        { name: "Allocated", color: "orange", expr: here("node_bytes-allocated") },
        { name: "Unallocated", color: "blue", expr: here("node_bytes-unallocated") },
        { name: "Stranded", color: "purple", expr: here("node_bytes-stranded") },
        { name: "Headroom", color: "green", expr: here("node_bytes-headroom") },
        {
          name: "Swap in use",
          color: "red",
          expr: `${here("node_bytes-swap_total")} - ignoring (type) ` +
            here("node_bytes-swap_free"),
        },
      ]),
  )
  .withPanel(
    p.table("Slots", "The jobs that run now. Fullness is used memory and swap over allocated.", {
      keys: ["instance", "slotmem", "owner"],
      sortBy: "Fullness",
      empty: "No job is running",
      columns: [
        { name: "Owners", expr: ownerOfSlot(NODE) },
        ofSlots("Cluster", p.COUNT, "slot_job-cluster"),
        ofSlots("Proc", p.COUNT, "slot_job-proc"),
        ofSlots("Requested", p.BYTES, "slot_bytes-requested"),
        ofSlots("Allocated", p.BYTES, "slot_bytes-allocated"),
        ofSlots("Used", p.BYTES, "slot_bytes-used"),
        ofSlots("Peak", p.BYTES, "slot_bytes-peak"),
        ofSlots("Fullness", p.FULLNESS, "slot_ratio-used"),
        ofSlots("Running", p.SECONDS, "slot_seconds-running"),
      ],
    }).height(10),
  )
  .withPanel(
    p.graph("Fullness by slot", "Used memory and swap over allocated. Jobs reuse slot names.",
      p.FULLNESS,
      [{ name: "Slots", legend: "{{slotmem}}", expr: running("slot_ratio-used", NODE) }]),
  )
  .withPanel(
    p.graph("Pressure",
      "Zombie pressure is the share of RAM that ended jobs hold. Stall is the share of time in " +
        "which tasks waited for memory, and needs a kernel with PSI.", p.ZOMBIES, [
        { name: "Zombie pressure", color: "red", expr: here("node_ratio-zombie_pressure") },
        { name: "Stall", color: "purple", expr: here("node_ratio-stall") },
      ]),
  )
  .withPanel(
    p.graph("Leftovers",
      "What ended jobs hold, in all and by owner. A suspect is not proven, and never acted on.",
      p.BYTES, [
        { name: "All", color: "red", expr: here("node_bytes-leftover") },
        { name: "Owners", legend: "of {{type}}", expr: `${here("owner_leftover_bytes")} > 0` },
        { name: "Suspect", color: "yellow", expr: here("node_bytes-suspect") },
      ]),
  )
  .withPanel(
    p.graph("Odd processes",
      "Leftover processes outlived their job. Defunct ones hold a PID and no memory. " +
        "Unreadable ones could not be measured.", p.COUNT, [
        { name: "Leftover", color: "red", expr: here("node_processes-leftover") },
        { name: "Defunct", color: "blue", expr: here("node_processes-defunct") },
        { name: "Unreadable", color: "orange", expr: here("node_processes-unreadable") },
      ]),
  );
