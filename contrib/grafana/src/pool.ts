import { frame } from "./frame";
import * as p from "./panels";
import { OUTCOMES, POOL, events, eventsInRange, excess, isUnknown, total, value } from "./promql";

const node = (name: string) => value(name, POOL);
const reporting = node("node_bytes-total");

const inTrouble = [
  `${node("node_bytes-headroom")} < 0`,
  `${node("node_ratio-zombie_pressure")} >= 0.05`,
  `${node("node_ratio-stall")} >= 0.1`,
  `${node("node_slots-exceeded")} > 0`,
  `${node("startd_up")} == 0`,
  `${node("node_processes-unreadable")} > 0`,
  isUnknown(node("node_bytes-jobs_used")),
].join(" or on (instance) ");

const ofTroubled = (name: string, format: p.Format, source: string): p.Column => ({
  name,
  format,
  expr: `${node(source)} and on (instance) (${inTrouble})`,
});

/** An idle pool has no owners, and that is a true 0. */
const ofJobs = (name: string) =>
  `${total(`owner_${name}_bytes`, POOL)} or ${total("node_slots-running", POOL)} == 0`;

const TROUBLE =
  "no headroom, zombie pressure from 5%, stalls from 10%, a job over its allocation, " +
  "a startd that does not answer, or processes that cannot be measured";

export const pool = frame("Pool", "Which nodes are in trouble, and where the pool's memory goes.")
  .withPanel(p.stat("Nodes", "Nodes that report now.", p.COUNT, `count(${reporting})`))
  .withPanel(
    p.stat("In trouble", `Nodes with ${TROUBLE}.`, p.BAD_COUNT,
      `count(${inTrouble}) or 0 * count(${reporting})`),
  )
  .withPanel(p.stat("Jobs", "Slots that run a job.", p.COUNT, total("node_slots-running", POOL)))
  .withPanel(
    p.stat("Over allocation", "Jobs whose used memory and swap exceed their slot's size.",
      p.BAD_COUNT, total("node_slots-exceeded", POOL)),
  )
  .withPanel(
    p.stat("Leftover", "Memory proven to belong to jobs that have ended.", p.BAD_BYTES,
      total("node_bytes-leftover", POOL)),
  )
  .withPanel(
    p.stat("Stranded", "Unallocated memory with no free core, or smaller than SmallestRequest.",
      p.BYTES, total("node_bytes-stranded", POOL)),
  )
  .withPanel(
    p.stat("OOM kills", "Jobs hit by the OOM killer in this time range.", p.BAD_COUNT,
      eventsInRange("oom_kills", POOL)),
  )
  .withPanel(
    p.stat("Failed actions", "Scripts that failed or timed out in this time range.",
      { ...p.BAD_COUNT, absent: "no actions" }, eventsInRange("actions_failed", POOL)),
  )
  .withPanel(
    p.table("Nodes in trouble", `Nodes with ${TROUBLE}.`, {
      keys: ["instance"],
      sortBy: "Zombie pressure",
      empty: "None",
      columns: [
        ofTroubled("Headroom", p.HEADROOM, "node_bytes-headroom"),
        ofTroubled("Zombie pressure", p.ZOMBIES, "node_ratio-zombie_pressure"),
        ofTroubled("Leftover", p.BAD_BYTES, "node_bytes-leftover"),
        ofTroubled("Stall", p.STALL, "node_ratio-stall"),
        ofTroubled("Jobs over", p.BAD_COUNT, "node_slots-exceeded"),
        ofTroubled("Unreadable", p.BAD_COUNT, "node_processes-unreadable"),
        ofTroubled("Startd", p.UP, "startd_up"),
      ],
    }),
  )
  .withPanel(
    p.graph("Requested, allocated and used",
      "What running jobs asked for, what HTCondor gave them after rounding, and what they use. " +
        "Values that a node does not know are left out of the sums.", p.BYTES, [
        { name: "Requested", color: "blue", expr: ofJobs("requested") },
        { name: "Allocated", color: "orange", expr: ofJobs("allocated") },
        { name: "Used", color: "green", expr: ofJobs("used") },
      ]),
  )
  .withPanel(
    p.graph("Memory that no job can use",
      "Stranded memory is free but fits no job. Ended jobs hold leftover memory, " +
        "and may hold suspect memory.", p.BYTES, [
        { name: "Stranded", color: "purple", expr: total("node_bytes-stranded", POOL) },
        { name: "Leftover", color: "red", expr: total("node_bytes-leftover", POOL) },
        { name: "Suspect", color: "yellow", expr: total("node_bytes-suspect", POOL) },
      ]),
  )
  .withPanel(
    p.table("Jobs over their allocation", "The 20 jobs that are furthest over, now.", {
      keys: ["instance", "slotmem", "owner"],
      sortBy: "Over by",
      empty: "None",
      columns: [{ name: "Over by", format: p.BAD_BYTES, expr: `topk(20, ${excess(POOL)})` }],
    }).span(12),
  )
  .withPanel(
    p.table("Most stranded", "The 20 nodes with the most memory that fits no job.", {
      keys: ["instance"],
      sortBy: "Stranded",
      empty: "None",
      columns: [
        { name: "Stranded", format: p.BYTES, expr: `topk(20, ${node("node_bytes-stranded")} > 0)` },
      ],
    }).span(6),
  )
  .withPanel(
    p.table("Silent nodes", "Nodes that reported in this time range, and no longer do.", {
      keys: ["instance"],
      sortBy: "Silent for",
      empty: "None",
      columns: [{
        name: "Silent for",
        format: p.SECONDS,
        expr: `time() - max_over_time(timestamp(${reporting})[$__range:$__interval]) ` +
          `unless on (instance) ${reporting}`,
      }],
    }).span(6),
  )
  .withPanel(
    p.bars(p.graph("Actions", "What notify_slotmem decided, by action and outcome.", p.COUNT,
      OUTCOMES.map(({ counter, name, color }) => ({
        name,
        color,
        legend: `{{type}}: ${name.toLowerCase()}`,
        expr: `sum by (type) (${events(counter, POOL)})`,
      })))).span(24),
  );
