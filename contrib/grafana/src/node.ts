import * as f from "./formats";
import { annotation, frame } from "./frame";
import { toPanel } from "./links";
import { EVENTS, EXCEEDED, IDLE, LENT, OPPORTUNISTIC, panels, stacked } from "./panels";
import { NODE, by, events as promEvents, ownerOfSlot, prometheus } from "./promql";
import { Combine, Key, Source } from "./source";
import { table } from "./tables";

const NO_JOB = "No job is reported. A silent node may still be running some.";

export function node(source: Source) {
  const { stat, graph, events, overcommit } = panels(source);
  const now = (name: string) => source.now(name, "node");
  const line = (name: string, color: string, value: string, combine?: Combine) =>
    ({ name, color, expr: source.range(value, "node", combine) });
  const column = (key: Key) => (name: string, format: f.Format, value: string) =>
    ({ name, format, expr: source.rows(value, "node", key) });
  const [ofSlots, ofOwners] = [column("slot"), column("owner")];

  // Only Prometheus can join a slot with its owner's name.
  const owner = source === prometheus
    ? [{ name: "Owners", expr: by(["slot", "owner"], ownerOfSlot(NODE)) }]
    : [];
  const marks = source !== prometheus ? [] : EVENTS.map(({ counter, name, color }) =>
    annotation(name, color, `${name}${counter === "oom_kills" ? "" : ": {{type}}"}`,
      promEvents(counter, NODE)));

  const built = frame(source, "node", "Node", "Where one node's memory went, and what was done.")
    .annotations(marks)
    .withPanel(
      stat("Reporting", "Whether the node's collectd sends slotmem's values now.", f.REPORTING,
        source.reporting("node")),
    )
    .withPanel(
      stat("Startd", "Whether the startd answers. Sizes and owners come from it.", f.UP,
        now("startd_up")),
    )
    .withPanel(stat("RAM", "The node's physical memory.", f.BYTES, now("node_bytes-total")))
    .withPanel(
      stat("Headroom", "Available memory less the Reserve. Below 0, the node is short.",
        f.HEADROOM, now("node_bytes-headroom")),
    )
    .withPanel(stat("Jobs", "Slots that run a job.", f.COUNT, now("node_slots-running")))
    .withPanel(
      stat("Jobs over", "Jobs whose used memory and swap exceed their slot's size.",
        f.NOTABLE_COUNT, now("node_slots-exceeded")),
    )
    .withPanel(
      stat("OOM kills", "Jobs hit by the OOM killer in this time range. collectd's log names them.",
        f.OOM_KILLS, source.gained("oom_kills", "node"))
        .dataLinks(toPanel(source, "node", "Actions and OOM kills")),
    )
    .withPanel(
      stat("Sample time", "How long slotmem's last sample took.", f.SAMPLE_TIME,
        now("sample_seconds")),
    );
  for (const panel of overcommit("node")) built.withPanel(panel);
  return built
    .withPanel(
      stacked(graph("Where the memory went",
        "Together, the node's RAM. Other is logins, services, the kernel and suspects. " +
          "Available includes the page cache that can be dropped.", f.BYTES, [
          line("Jobs", "green", "node_bytes-jobs_used"),
          line("Leftover", "red", "node_bytes-leftover"),
          line("Other", "yellow", "node_bytes-other"),
          line("Available", "blue", "node_bytes-available"),
        ])).span(8),
    )
    .withPanel(
      graph("Promised and really free",
        "New jobs are at risk while HTCondor has more left to allocate than the node has " +
          "headroom, unless borrowers hold the difference: they give way.", f.BYTES, [
          line("Allocated", "orange", "node_bytes-allocated"),
          line("Unallocated", "blue", "node_bytes-unallocated"),
          { ...line("Stranded", "purple", "node_bytes-stranded"), dashed: true },
          line("Headroom", "green", "node_bytes-headroom"),
        ]).span(8),
    )
    .withPanel(
      graph("Idle and lent",
        `${IDLE} ${LENT} ${OPPORTUNISTIC} ${EXCEEDED} ` +
          `On the node, \`slotmem status\` says what it can lend.`,
        f.BYTES, [
          line("Idle", "text", "node_bytes-idle"),
          line("Lent", "yellow", "node_bytes-lent"),
          line("Opportunistic", "purple", "node_bytes-opportunistic"),
          { ...line("Exceeded", "red", "node_bytes-exceeded"), dashed: true },
        ]).span(8),
    )
    .withPanel(
      table(source, "Slots",
        "The jobs that run now. Fullness is used memory and swap over allocated.", {
          keys: source === prometheus ? ["slot", "owner"] : ["slot"],
          sortBy: "Fullness",
          empty: NO_JOB,
          columns: [
            ...owner,
            ofSlots("Cluster", f.COUNT, "slot_job-cluster"),
            ofSlots("Proc", f.COUNT, "slot_job-proc"),
            ofSlots("Requested", f.BYTES, "slot_bytes-requested"),
            ofSlots("Allocated", f.BYTES, "slot_bytes-allocated"),
            ofSlots("Lent", f.BYTES, "slot_bytes-lent"),
            ofSlots("Used", f.BYTES, "slot_bytes-used"),
            ofSlots("Peak", f.BYTES, "slot_bytes-peak"),
            ofSlots("Fullness", f.FULLNESS, "slot_ratio-used"),
            ofSlots("Running", f.SECONDS, "slot_seconds-running"),
          ],
        }).height(10),
    )
    .withPanel(
      graph("Fullness of the slots", "Used memory and swap over allocated.", f.FULLNESS, [
        line("Fullest", "red", "slot_ratio-used", "max"),
        line("Mean", "green", "slot_ratio-used", "avg"),
        line("Emptiest", "blue", "slot_ratio-used", "min"),
      ]).span(8),
    )
    .withPanel(
      graph("Zombie pressure", "The share of RAM that ended jobs hold.", f.ZOMBIES,
        [line("Zombie pressure", "orange", "node_ratio-zombie_pressure")]).span(8),
    )
    .withPanel(
      graph("Stall", "The share of time in which tasks waited for memory. It needs PSI.", f.STALL,
        [line("Stall", "purple", "node_ratio-stall")]).span(8),
    )
    .withPanel(
      table(source, "Owners", "Each owner's running jobs and leftovers on this node, now.", {
        keys: ["owner"],
        sortBy: "Allocated",
        empty: NO_JOB,
        columns: [
          ofOwners("Requested", f.BYTES, "owner_requested_bytes"),
          ofOwners("Allocated", f.BYTES, "owner_allocated_bytes"),
          ofOwners("Used", f.BYTES, "owner_used_bytes"),
          ofOwners("Leftover", f.NOTABLE_BYTES, "owner_leftover_bytes"),
        ],
      }).span(12),
    )
    .withPanel(events("node"))
    .withPanel(
      graph("Leftovers", "What ended jobs hold. A suspect is not proven, and never acted on.",
        f.BYTES, [
          line("Leftover", "red", "node_bytes-leftover"),
          line("Suspect", "yellow", "node_bytes-suspect"),
        ]).span(8),
    )
    .withPanel(
      graph("Odd processes",
        "Leftover processes outlived their job. Defunct ones hold a PID and no memory. " +
          "Unreadable ones could not be measured.", f.COUNT, [
          line("Leftover", "red", "node_processes-leftover"),
          line("Defunct", "blue", "node_processes-defunct"),
          line("Unreadable", "orange", "node_processes-unreadable"),
        ]).span(8),
    )
    .withPanel(
      graph("Swap", "The gap between the two lines is in use.", f.BYTES, [
        line("Total", "blue", "node_bytes-swap_total"),
        { ...line("Free", "green", "node_bytes-swap_free"), dashed: true },
      ]).span(8),
    );
}
