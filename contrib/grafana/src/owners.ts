import { frame, variable } from "./frame";
import * as p from "./panels";
import { POOL, excess, known, relabel, value } from "./promql";

const CHOSEN = `${POOL},type=~"$owner"`;

const bytes = (name: string) => value(`owner_${name}_bytes`, CHOSEN);
const byOwner = (expr: string) => relabel(`sum by (type) (${known(expr)})`, "type", "owner");

const unused = byOwner(`clamp_min(${bytes("allocated")} - ${bytes("used")}, 0)`);

/** Both sums take only the nodes that know both values. */
const efficiency =
  `${byOwner(`(${bytes("used")} and ${bytes("allocated")} > 0)`)} / ` +
  byOwner(`(${bytes("allocated")} > 0 and ${known(bytes("used"))})`);

/** 0 for an owner with nothing over, where an empty cell would read as unknown. */
const orNone = (expr: string) => `${expr} or on (owner) 0 * ${byOwner(bytes("used"))}`;

/** The same ten over the whole range: topk() alone would choose anew at each step. */
const topTen = (expr: string) =>
  `${expr} and on (owner) topk(10, sum_over_time((${expr})[$__range:$__interval] @ end()) > 0)`;

export const owners = frame("Owners", "Who wastes memory, exceeds it, and leaves things behind.")
  .withVariable(
    variable("owner", "Owner", value("owner_used_bytes", POOL), "type")
      .multi(true)
      .includeAll(true)
      .allValue(".+")
      .current({ text: "All", value: "$__all" }),
  )
  .withPanel(
    p.table("Owners",
      "Running jobs and leftovers, now. Unused is allocated less used on each node, " +
        "and efficiency is used over allocated.", {
        keys: ["owner"],
        sortBy: "Unused",
        empty: "No job is running",
        columns: [
          { name: "Requested", format: p.BYTES, expr: byOwner(bytes("requested")) },
          { name: "Allocated", format: p.BYTES, expr: byOwner(bytes("allocated")) },
          { name: "Used", format: p.BYTES, expr: byOwner(bytes("used")) },
          { name: "Unused", format: p.BYTES, expr: unused },
          { name: "Efficiency", format: p.EFFICIENCY, expr: efficiency },
          {
            name: "Jobs over",
            format: p.BAD_COUNT,
            expr: orNone(`count by (owner) (${excess(CHOSEN)})`),
          },
          { name: "Leftover", format: p.BAD_BYTES, expr: byOwner(bytes("leftover")) },
        ],
      }).height(10),
  )
  .withPanel(
    p.graph("Unused",
      "Allocated and not used, for the ten owners with the most in this time range.",
      p.BYTES, [{ name: "Owners", legend: "{{owner}}", expr: topTen(unused) }]).noValue("None"),
  )
  .withPanel(
    p.graph("Left behind",
      "What ended jobs hold, for the ten owners with the most in this time range.",
      p.BYTES, [{ name: "Owners", legend: "{{owner}}", expr: topTen(byOwner(bytes("leftover"))) }])
      .noValue("None"),
  )
  .withPanel(
    p.table("Jobs over their allocation", "The 50 jobs that are furthest over, now.", {
      keys: ["owner", "instance", "slotmem"],
      sortBy: "Over by",
      empty: "None",
      columns: [{ name: "Over by", format: p.BAD_BYTES, expr: `topk(50, ${excess(CHOSEN)})` }],
    }).span(12),
  )
  .withPanel(
    p.table("Where the leftovers are", "The 50 largest, by owner and node, now.", {
      keys: ["owner", "instance"],
      sortBy: "Leftover",
      empty: "None",
      columns: [{
        name: "Leftover",
        format: p.BAD_BYTES,
        expr: relabel(`topk(50, ${bytes("leftover")} > 0)`, "type", "owner"),
      }],
    }).span(12),
  );
