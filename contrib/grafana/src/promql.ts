// slotmem's values as write_prometheus names them, and the PromQL that they all need.
// The label `slotmem` holds the slot, `type` the value's name and `instance` the node.

export const POOL = 'job="$pool"';
export const NODE = `${POOL},instance="$node"`;
export const SLOT = `${NODE},slotmem="$slot"`;

/** A value by its name in collectd, such as "slot_bytes-used", where the matchers hold. */
export function value(name: string, matchers: string): string {
  const [type, instance] = name.split("-");
  return `collectd_slotmem_${type}{${matchers}${instance ? `,type="${instance}"` : ""}}`;
}

/** Drops NaN, which stands for unknown: one such node would blank a whole pool's sum. */
export const known = (expr: string) => `${expr} >= 0`;

export const total = (name: string, matchers: string) => `sum(${known(value(name, matchers))})`;

export const isUnknown = (expr: string) => `${expr} != ${expr}`;

export const relabel = (expr: string, from: string, to: string) =>
  `label_replace(${expr}, "${to}", "$1", "${from}", "(.*)")`;

/** An ended slot's series linger for two intervals, but its owner turns 0 at once. */
export const running = (name: string, matchers: string) =>
  `${value(name, matchers)} unless on (instance, slotmem) ` +
  `max by (instance, slotmem) (${value("slot_owner", matchers)}) == 0`;

/** 1 for each running job. A scrape can catch two owners in a slot, which would fail a join. */
export const ownerOfSlot = (matchers: string) =>
  "topk by (instance, slotmem) " +
  `(1, ${relabel(`${value("slot_owner", matchers)} == 1`, "type", "owner")})`;

/** By how much running jobs are over their allocation, with their owner as a label. */
export const excess = (ownerMatchers: string) =>
  `(${value("slot_bytes-exceeded", POOL)} > 0) * on (instance, slotmem) group_left (owner) ` +
  ownerOfSlot(ownerMatchers);

const stepAgo = (series: string) => `${series} offset $__interval`;

/** Looks back across failed scrapes, which come just when a node is short of memory. */
export const lastSeen = (series: string) => `last_over_time(${series}[15m] offset $__interval)`;

/** What a counter gained in one step, if anything. increase() would give fractions. */
export function events(name: string, matchers: string, earlier = stepAgo): string {
  const now = value(`${name}_total`, matchers);
  const before = earlier(now);
  return `${now} - ${before} > 0 or (${now} < ${before}) > 0`;
}

export const eventsInRange = (name: string, matchers: string) =>
  `sum(round(increase(${value(`${name}_total`, matchers)}[$__range])))`;

export const OUTCOMES = [
  { counter: "actions_done", name: "Done", color: "green" },
  { counter: "actions_failed", name: "Failed", color: "red" },
  { counter: "actions_refused", name: "Refused", color: "orange" },
  { counter: "actions_dry_run", name: "Dry run", color: "blue" },
];
