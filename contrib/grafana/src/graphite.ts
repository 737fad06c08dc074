// slotmem's values as write_graphite names them: PREFIX.HOST.slotmem-SLOT.TYPE-NAME. Carbon drops
// a value that is unknown. Counters must come as counts, with StoreRates false.
import { TextBoxVariableBuilder } from "@grafana/grafana-foundation-sdk/dashboard";
import { Key, Scope, Source, menu, plainTarget } from "./source";

const HEARTBEAT = "node_bytes-total";

/** These capture a row's name from a path, inside any functions. */
const NAMES = {
  node: "^.*?([^.(]+)[.]slotmem-.*",
  slot: "^.*[.]slotmem-([^.]+)[.].*",
  owner: "^.*[.]slotmem-node[.][a-z_]+-([^,)]+).*",
  action: "^.*[.]slotmem-node[.][a-z_]+-([^,)]+).*",
};

function path(name: string, scope: Scope): string {
  const host = scope === "node" ? "$node" : "*";
  const instance = name.startsWith("slot_") ? "*" : "node";
  const each = /^(owner|actions)_/.test(name) ? "-*" : "";
  return `\${prefix}${host}.slotmem-${instance}.${name}${each}`;
}

/** The newest point is empty until its value comes, and a sum would dip there. */
const bridged = (name: string, scope: Scope) => `keepLastValue(${path(name, scope)}, 2)`;

const named = (series: string, key: Key) => `aliasSub(${series}, '${NAMES[key]}', '\\1')`;

/** With more points than pixels, Graphite would average the last few. */
const last = (series: string) => `consolidateBy(${series}, 'last')`;

/** The filter skips empty points, so these are first given a value that does not pass. */
const where = (series: string, is: string, limit: number) =>
  `filterSeries(transformNull(${series}, ${limit}), 'last', '${is}', ${limit})`;

const gains = (counter: string, scope: Scope) =>
  `nonNegativeDerivative(keepLastValue(${path(counter, scope)}))`;

export const graphite: Source = {
  type: "graphite",
  variables: (scope) => [
    new TextBoxVariableBuilder("prefix")
      .label("Prefix")
      .description("The Prefix of collectd's write_graphite, with its dot.")
      .defaultValue("collectd.")
      .current({ text: "collectd.", value: "collectd." }),
    ...(scope === "node" ? [menu(graphite, "node", "Node", "${prefix}*")] : []),
  ],
  target: (name, text, shape, legend = name) =>
    plainTarget(graphite, name,
      { target: shape === "rows" ? text : `alias(${text}, '${legend}')`, textEditor: true }),

  now: (name, scope) => last(graphite.range(name, scope)),
  range: (name, scope, combine = "sum") => `aggregate(${bridged(name, scope)}, '${combine}')`,
  rows(name, scope, key, { is, limit } = { is: ">", limit: -1 }, top = undefined) {
    const chosen = where(bridged(name, scope), is, limit);
    return named(last(top ? `highestCurrent(${chosen}, ${top})` : chosen), key);
  },

  gained: (counter, scope) =>
    last(`keepLastValue(integral(sumSeries(${gains(counter, scope)})))`),
  gainedHours: (counter, scope) => last(`scale(${graphite.gained(counter, scope)}, ${1 / 3600})`),
  gainedRows(counter, scope, key) {
    const part = key === "node" ? -3 : -1;
    const sums = `groupByNode(${gains(counter, scope)}, ${part}, 'sum')`;
    const moved = last(`filterSeries(integral(transformNull(${sums})), 'last', '>', 0)`);
    const prefix = key === "node" ? "" : `${counter}-`;
    return `aliasSub(${moved}, '^.*[(]${prefix}([^,)]+).*', '\\1')`;
  },
  events(counter, scope) {
    const moved = `removeBelowValue(sumSeries(${gains(counter, scope)}), 1)`;
    return `consolidateBy(removeEmptySeries(${moved}), 'sum')`;
  },

  reporting: (scope) => last(`sumSeries(isNonNull(${bridged(HEARTBEAT, scope)}))`),
  silent() {
    const seen = `isNonNull(removeEmptySeries(${bridged(HEARTBEAT, "pool")}))`;
    return named(last(where(seen, "<", 1)), "node");
  },
  blind: () => graphite.rows("node_processes-unreadable", "pool", "node", { is: ">", limit: 0 }),
  countNodes(rows) {
    const none = `scale(${graphite.reporting("pool")}, 0)`;
    return last(`sumSeries(isNonNull(unique(${rows.join(", ")})), ${none})`);
  },
};
