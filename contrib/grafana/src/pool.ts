import * as f from "./formats";
import { frame } from "./frame";
import { link, toPanel } from "./links";
import { EXCEEDED, IDLE, LENT, LOST, SAVED, panels } from "./panels";
import { POOL, by, excess, nodesOver, prometheus } from "./promql";
import { Condition, Source } from "./source";
import { Column, table } from "./tables";

const TROUBLE =
  "Nodes that are silent, have no headroom, are clogged by ended jobs, stall, cannot measure " +
  "their jobs, sample slowly, or whose startd does not answer. The limits are the alerts'.";

/** A column for each of the nodes' alerts. Only a node that is past the limit has a value in it. */
function troubles(source: Source): Column[] {
  const past = (name: string, is: Condition["is"], limit: number) =>
    source.rows(name, "pool", "node", { is, limit });
  const columns: [string, f.Format, string][] = [
    ["Reporting", f.REPORTING, source.silent()],
    ["Headroom", f.HEADROOM, past("node_bytes-headroom", "<", 0)],
    ["Zombie pressure", f.ZOMBIES, past("node_ratio-zombie_pressure", ">", f.LIMITS.zombies)],
    ["Stall", f.STALL, past("node_ratio-stall", ">", f.LIMITS.stall)],
    ["Startd", f.UP, past("startd_up", "<", 1)],
    ["Unreadable", f.BAD_COUNT, source.blind()],
    ["Sample time", f.SAMPLE_TIME, past("sample_seconds", ">", f.LIMITS.sample)],
  ];
  return columns.map(([name, format, expr]) =>
    ({ name, expr, format: { ...format, absent: [" "] } }));
}

export function pool(source: Source) {
  const { stat, graph, events, overcommit } = panels(source);
  const now = (name: string) => source.now(name, "pool");
  const line = (name: string, color: string, value: string) =>
    ({ name, color, expr: source.range(value, "pool") });
  const size = (title: string, description: string, name: string, format = f.BYTES) =>
    stat(title, description, format, now(`node_bytes-${name}`));
  const month = source === prometheus ? [link(source, "The last 30 days", "accounting")] : [];
  const counted = (title: string, description: string, counter: string) =>
    stat(title, `${description} In this time range.`, f.COUNT, source.gained(counter, "pool"))
      .dataLinks(month);
  const byNode = (title: string, description: string, column: Column) =>
    table(source, title, description,
      { keys: ["node"], sortBy: column.name, empty: "None reported", columns: [column] }).span(8);

  // Adding up every owner on every node takes too long, so Prometheus has this sum recorded.
  const requested = source === prometheus
    ? `sum(job_owner:slotmem_requested_bytes:sum{${POOL}})`
    : source.range("owner_requested_bytes", "pool");

  const built = frame(source, "pool", "Pool",
    "How full the pool is, and which nodes are in trouble.")
    .withPanel(stat("Nodes", "Nodes that report now.", f.COUNT, source.reporting("pool")))
    .withPanel(
      stat("In trouble", TROUBLE, f.BAD_COUNT,
        source.countNodes(troubles(source).map(({ expr }) => expr)))
        .dataLinks(toPanel(source, "pool", "Nodes in trouble")),
    )
    .withPanel(stat("Jobs", "Slots that run a job.", f.COUNT, now("node_slots-running")))
    .withPanel(
      stat("Jobs over", "Jobs whose used memory and swap exceed their slot's size.",
        f.NOTABLE_COUNT, now("node_slots-exceeded")),
    )
    .withPanel(
      stat("OOM kills", "Jobs hit by the OOM killer in this time range.", f.OOM_KILLS,
        source.gained("oom_kills", "pool"))
        .dataLinks(toPanel(source, "pool", "OOM kills by node")),
    )
    .withPanel(
      stat("Failed actions",
        "Actions that failed or timed out in this time range. A node without actions has no data.",
        { ...f.BAD_COUNT, absent: ["no data"] }, source.gained("actions_failed", "pool"))
        .dataLinks(toPanel(source, "pool", "Failed actions by node")),
    )
    .withPanel(counted("Jobs saved", SAVED, "jobs_saved"))
    .withPanel(counted("Runs lost", LOST, "jobs_lost"))
    .withPanel(size("RAM", "The physical memory of the nodes that report.", "total"))
    .withPanel(size("Allocated", "What HTCondor has given to slots.", "allocated"))
    .withPanel(size("Used", "What the running jobs use.", "jobs_used"))
    .withPanel(size("Idle", IDLE, "idle"))
    .withPanel(size("Lent", LENT, "lent"))
    .withPanel(size("Exceeded", EXCEEDED, "exceeded"))
    .withPanel(
      size("Stranded", "Unallocated memory with no free core, or smaller than SmallestRequest.",
        "stranded").dataLinks(toPanel(source, "pool", "Most stranded")),
    )
    .withPanel(
      size("Leftover", "Memory proven to belong to jobs that have ended.", "leftover",
        f.NOTABLE_BYTES),
    );
  for (const panel of overcommit("pool")) built.withPanel(panel);
  built
    .withPanel(
      graph("How full the pool is",
        "What running jobs asked for, what HTCondor gave them after rounding, and what they use. " +
          `${IDLE} Values that a node does not know are left out of the sums.`, f.BYTES, [
          line("Allocated", "orange", "node_bytes-allocated"),
          { name: "Requested", color: "blue", expr: requested, dashed: true },
          line("Used", "green", "node_bytes-jobs_used"),
          line("Idle", "text", "node_bytes-idle"),
          line("Lent", "yellow", "node_bytes-lent"),
          line("Opportunistic", "purple", "node_bytes-opportunistic"),
        ]).maxDataPoints(60),
    )
    .withPanel(
      graph("Memory that no job can use",
        "Stranded memory is free but fits no job. Ended jobs hold leftover memory, " +
          "and may hold suspect memory.", f.BYTES, [
          line("Stranded", "purple", "node_bytes-stranded"),
          line("Leftover", "red", "node_bytes-leftover"),
          line("Suspect", "yellow", "node_bytes-suspect"),
        ]).maxDataPoints(60),
    )
    .withPanel(
      table(source, "Nodes in trouble", TROUBLE, {
        keys: ["node"],
        sortBy: "Zombie pressure",
        empty: "None reported",
        columns: troubles(source),
      }),
    )
    .withPanel(
      byNode("OOM kills by node", "Jobs hit by the OOM killer in this time range.", {
        name: "Jobs",
        format: f.OOM_KILLS,
        expr: source.gainedRows("oom_kills", "pool", "node"),
      }),
    )
    .withPanel(
      byNode("Failed actions by node",
        "Actions that failed in this time range. On the node, `slotmem history` says why.", {
          name: "Failed",
          format: f.BAD_COUNT,
          expr: source.gainedRows("actions_failed", "pool", "node"),
        }),
    )
    .withPanel(
      byNode("Most stranded", "The 20 nodes with the most memory that fits no job.", {
        name: "Stranded",
        format: f.BYTES,
        expr: source.rows("node_bytes-stranded", "pool", "node", { is: ">", limit: 0 }, 20),
      }),
    );
  if (source !== prometheus) return built.withPanel(events("pool").span(24));

  const overBy = by(["node", "slot", "owner"], `topk(20, ${excess()})`);
  return built
    .withVariable(nodesOver())
    .withPanel(
      table(source, "Jobs over their allocation", "The 20 jobs that are furthest over, now.", {
        keys: ["node", "slot", "owner"],
        sortBy: "Over by",
        empty: "None reported",
        columns: [{ name: "Over by", format: f.NOTABLE_BYTES, expr: overBy }],
      }).span(14),
    )
    .withPanel(events("pool").span(10));
}
