// slotmem's values as write_prometheus names them, and the PromQL that they all need.
// The label `slotmem` holds the slot, `type` the value's name and `instance` the node.
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import { DataqueryBuilder, PromQueryFormat } from "@grafana/grafana-foundation-sdk/prometheus";
import { Key, Source, datasource, menu } from "./source";

export const POOL = 'job="$pool"';
export const NODE = `${POOL},instance="$node"`;
export const SLOT = `${NODE},slotmem="$slot"`;
const SCOPES = { pool: POOL, node: NODE };

export const LABELS = { node: "instance", slot: "slotmem", owner: "owner", action: "type" };

/** A value by its name in collectd, such as "slot_bytes-used", where the matchers hold. */
export function value(name: string, matchers: string): string {
  const [type, instance] = name.split("-");
  return `collectd_slotmem_${type}{${matchers}${instance ? `,type="${instance}"` : ""}}`;
}

/** Drops NaN, which stands for unknown: one such node would blank a whole pool's sum. */
export const known = (expr: string) => `${expr} >= -Inf`;

export const asOwner = (expr: string) => `label_replace(${expr}, "owner", "$1", "type", "(.*)")`;

export const by = (keys: Key[], expr: string) =>
  `max by (${keys.map((key) => LABELS[key]).join(", ")}) (${expr})`;

/** An ended slot's series linger for two intervals, but its owner turns 0 at once. */
export const running = (name: string, matchers: string) =>
  `${value(name, matchers)} unless on (instance, slotmem) ` +
  `max by (instance, slotmem) (${value("slot_owner", matchers)}) == 0`;

/** 1 for each running job. A scrape can catch two owners in a slot, which would fail a join. */
export const ownerOfSlot = (matchers: string) =>
  `topk by (instance, slotmem) (1, ${asOwner(`${value("slot_owner", matchers)} == 1`)})`;

/** A variable that nobody sees. It holds what `regex` captures from each series of the result. */
export const hidden = (name: string, expr: string, regex: string) =>
  menu(prometheus, name, name, `query_result(${expr})`)
    .regex(regex)
    .hide(dashboard.VariableHide.HideVariable);

/** Reading every slot of a large pool takes seconds, so a query first finds the nodes to read. */
export const nodesWhere = (name: string, expr: string) =>
  hidden(name, `count by (instance) (${expr})`, '/instance="([^"]+)"/')
    .multi(true)
    .includeAll(true)
    .current({ text: "All", value: "$__all" });

export const among = (variable: string) => `${POOL},instance=~"$${variable}"`;

export const nodesOver = () => nodesWhere("over", `${value("node_slots-exceeded", POOL)} > 0`);

/** By how much running jobs are over their allocation, with their owner. It needs nodesOver(). */
export const excess = (owners = "") =>
  `(${value("slot_bytes-exceeded", among("over"))} > 0) ` +
  `* on (instance, slotmem) group_left (owner) ${ownerOfSlot(among("over") + owners)}`;

/** Looks back across failed scrapes, which come just when a node is short of memory. */
export const lastSeen = (series: string) => `last_over_time(${series}[15m] offset $__interval)`;

/** What a counter gained in one step, if anything. increase() would give fractions. */
export function events(name: string, matchers: string): string {
  const now = value(`${name}_total`, matchers);
  const gained = `(${now} > 0) - ${lastSeen(now)} > 0`;
  // To see an event in the same step as a restart doubles the cost, which is too much for a pool.
  return matchers === POOL ? gained : `${gained} or (${now} > 0) < ${lastSeen(now)}`;
}

const gain = (counter: string, matchers: string) =>
  `round(increase(${value(counter.replace(/-|$/, "_total$&"), matchers)}[$__range]))`;

const present = (name: string, matchers: string) =>
  name.startsWith("slot_") ? `(${running(name, matchers)})` : value(name, matchers);

const heartbeat = (matchers: string) => value("node_bytes-total", matchers);

export const prometheus: Source = {
  type: "prometheus",
  variables: (scope) => [
    menu(prometheus, "pool", "Pool", 'label_values(collectd_slotmem_node_bytes{type="total"}, job)')
      .description("The Prometheus job that scrapes the pool."),
    ...(scope === "node"
      ? [menu(prometheus, "node", "Node", `label_values(${heartbeat(POOL)}, instance)`)]
      : []),
  ],
  target(name, expr, shape, legend = name) {
    const query = new DataqueryBuilder().datasource(datasource(prometheus)).refId(name).expr(expr);
    if (shape === "range") return query.range().legendFormat(legend);
    return shape === "rows" ? query.instant().format(PromQueryFormat.Table) : query.instant();
  },

  now: (name, scope) => prometheus.range(name, scope),
  range: (name, scope, combine = "sum") => `${combine}(${known(present(name, SCOPES[scope]))})`,
  rows(name, scope, key, only, top) {
    const all = present(name, SCOPES[scope]);
    const chosen = only ? `${all} ${only.is} ${only.limit}` : all;
    const largest = top ? `topk(${top}, ${chosen})` : chosen;
    return by([key], key === "owner" ? asOwner(largest) : largest);
  },

  gained: (counter, scope) => `sum(${gain(counter, SCOPES[scope])})`,
  gainedHours: (counter, scope) => `${prometheus.gained(counter, scope)} / 3600`,
  gainedRows: (counter, scope, key) =>
    `sum by (${LABELS[key]}) (${gain(counter, SCOPES[scope])}) > 0`,
  events: (counter, scope) => `sum(${events(counter, SCOPES[scope])})`,

  reporting: (scope) => `count(${heartbeat(SCOPES[scope])})`,
  // This looks as far back as the alert SlotmemNodeSilent does.
  silent: () =>
    by(["node"], `0 * present_over_time(${heartbeat(POOL)}[6h]) unless ${heartbeat(POOL)}`),
  // Only NaN differs from itself.
  blind() {
    const unreadable = value("node_processes-unreadable", POOL);
    const used = value("node_bytes-jobs_used", POOL);
    return by(["node"], `${unreadable} > 0 or on (instance) ${used} != ${used}`);
  },
  countNodes: (rows) => `count(${rows.join(" or ")}) or 0 * ${prometheus.reporting("pool")}`,
};
