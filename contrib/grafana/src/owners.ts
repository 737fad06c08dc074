// The owners' sums come from slotmem-records.yml: adding up 1,000 nodes at each step takes seconds.
import * as f from "./formats";
import { frame, ownerMenu } from "./frame";
import { panels } from "./panels";
import { POOL, asOwner, by, excess, known, nodesOver, prometheus, value } from "./promql";
import { table } from "./tables";

const { graph } = panels(prometheus);

const CHOSEN = ',type=~"$owner"';
export const NEEDS_RULES = "None reported. This needs the rules in slotmem-records.yml.";

const bytes = (name: string) => value(`owner_${name}_bytes`, POOL + CHOSEN);
const byOwner = (expr: string) => by(["owner"], asOwner(`sum by (type) (${known(expr)})`));
const recorded = (name: string) => `job_owner:slotmem_${name}_bytes:sum{${POOL},owner=~"$owner"}`;

// Sums over different nodes cannot be compared, so a row takes only the nodes that know both the
// owner's allocation and use. The difference of the two is NaN on any other.
const spare = `${bytes("allocated")} - ${bytes("used")}`;
const counted = (name: string) => byOwner(`(${bytes(name)} and ${known(spare)})`);
const unused = by(["owner"], `clamp_min(${byOwner(spare)}, 0)`);
const notCounted =
  byOwner(`((${known(bytes("allocated"))} or ${bytes("used")}) unless ${known(spare)})`);

/** The same six over the whole range: topk() alone would choose anew at each step. */
export const topSix = (expr: string, total: string) =>
  `${expr} and on (owner) topk(6, ${total} > 0)`;

const overRange = (name: string) => `sum_over_time(${recorded(name)}[$__range] @ end())`;

export const owners = frame(prometheus, "pool", "Owners",
  "Who leaves memory unused, exceeds it, and leaves things behind, now.")
  .withVariable(ownerMenu(value("owner_used_bytes", POOL), "type"))
  .withVariable(nodesOver())
  .withPanel(
    table(prometheus, "Owners",
      "Running jobs and leftovers, now. Unused is allocated less used, and efficiency is used " +
        "over allocated. If a node knows only one of the two, that is under Not counted.", {
        keys: ["owner"],
        sortBy: "Unused",
        empty: "No job is reported",
        columns: [
          { name: "Requested", format: f.BYTES, expr: counted("requested") },
          { name: "Allocated", format: f.BYTES, expr: counted("allocated") },
          { name: "Used", format: f.BYTES, expr: counted("used") },
          { name: "Unused", format: f.BYTES, expr: unused },
          {
            name: "Efficiency",
            format: f.EFFICIENCY,
            expr: `${counted("used")} / (${counted("allocated")} > 0)`,
          },
          { name: "Not counted", format: { ...f.BYTES, absent: ["none"] }, expr: notCounted },
          {
            name: "Jobs over",
            format: { ...f.NOTABLE_COUNT, absent: ["none"] },
            expr: `count by (owner) (${excess(CHOSEN)})`,
          },
          { name: "Leftover", format: f.NOTABLE_BYTES, expr: byOwner(bytes("leftover")) },
        ],
      }).height(10),
  )
  .withPanel(
    graph("Unused", "Allocated less used, for the six owners with the most in this time range.",
      f.BYTES, [{
        name: "Owners",
        legend: "{{owner}}",
        expr: topSix(recorded("unused"), overRange("unused")),
      }]).noValue(NEEDS_RULES).maxDataPoints(120),
  )
  .withPanel(
    graph("Left behind",
      "What ended jobs hold, for the six owners with the most in this time range.", f.BYTES, [{
        name: "Owners",
        legend: "{{owner}}",
        expr: topSix(recorded("leftover"), overRange("leftover")),
      }]).noValue(NEEDS_RULES).maxDataPoints(120),
  )
  .withPanel(
    table(prometheus, "Jobs over their allocation", "The 50 jobs that are furthest over, now.", {
      keys: ["owner", "node", "slot"],
      sortBy: "Over by",
      empty: "None reported",
      columns: [{
        name: "Over by",
        format: f.NOTABLE_BYTES,
        expr: by(["owner", "node", "slot"], `topk(50, ${excess(CHOSEN)})`),
      }],
    }).span(13),
  )
  .withPanel(
    table(prometheus, "Where the leftovers are", "The 50 largest, by owner and node, now.", {
      keys: ["owner", "node"],
      sortBy: "Leftover",
      empty: "None reported",
      columns: [{
        name: "Leftover",
        format: f.NOTABLE_BYTES,
        expr: by(["owner", "node"], asOwner(`topk(50, ${bytes("leftover")} > 0)`)),
      }],
    }).span(11),
  );
