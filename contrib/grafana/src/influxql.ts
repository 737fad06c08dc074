// slotmem's values as InfluxDB's collectd input stores them: all in one measurement, with the
// tags host, instance (the slot), type and type_instance. It drops a value that is unknown.
import { Key, Scope, Source, menu, plainTarget } from "./source";

const TAGS = { node: "host", slot: "instance", owner: "type_instance", action: "type_instance" };
const EACH_SERIES = "host, instance, type_instance";
const HEARTBEAT = "node_bytes-total";

/** Two of collectd's intervals, even where that is a minute. */
const RECENT = "time > ${__to}ms - 2m AND time <= ${__to}ms";

/** The last step ends with the time range. If it were partly filled, a sum would dip there. */
const STEPS = "time($__interval, ${__to}ms)";
const IN_STEPS = "$timeFilter AND time < ${__to}ms";

function from(name: string, scope: Scope, when: string): string {
  const [type, instance] = name.split("-");
  const terms = [
    `type = '${type}'`,
    ...(instance ? [`type_instance = '${instance}'`] : []),
    ...(scope === "node" ? ["host = '$node'"] : []),
  ];
  return `FROM slotmem_value WHERE ${[...terms, when].join(" AND ")}`;
}

const latest = (name: string, scope: Scope) =>
  `(SELECT last(value) AS v ${from(name, scope, RECENT)} GROUP BY ${EACH_SERIES})`;

const gains = (counter: string, scope: Scope) =>
  "(SELECT non_negative_difference(value) AS v " +
  `${from(counter, scope, "$timeFilter")} GROUP BY ${EACH_SERIES})`;

const rowsOf = (subquery: string, key: Key, where = "") =>
  `SELECT sum(v) AS v FROM ${subquery}${where && ` WHERE ${where}`} GROUP BY ${TAGS[key]}`;

const samples = (when: string, factor = "") =>
  `(SELECT count(value)${factor} AS v ${from(HEARTBEAT, "pool", when)} GROUP BY host)`;

export const influxdb: Source = {
  type: "influxdb",
  variables: (scope) =>
    scope === "node"
      ? [menu(influxdb, "node", "Node", "SHOW TAG VALUES FROM slotmem_value WITH KEY = host")]
      : [],
  target(name, query, shape, legend = name) {
    const alias = shape === "rows" ? `$tag_${query.split(" ").at(-1)}` : legend;
    return plainTarget(influxdb, name,
      { query, alias, rawQuery: true, resultFormat: "time_series" });
  },

  now: (name, scope) => `SELECT sum(v) FROM ${latest(name, scope)}`,
  range: (name, scope, combine = "sum") =>
    `SELECT ${combine.replace("avg", "mean")}(v) FROM (SELECT last(value) AS v ` +
    `${from(name, scope, IN_STEPS)} GROUP BY ${STEPS}, ${EACH_SERIES} fill(none)) ` +
    `WHERE ${IN_STEPS} GROUP BY ${STEPS}`,
  rows(name, scope, key, only, top) {
    const all = latest(name, scope);
    return rowsOf(top ? `(SELECT top(v, ${TAGS[key]}, ${top}) AS v FROM ${all})` : all, key,
      only && `v ${only.is} ${only.limit}`);
  },

  gained: (counter, scope) => `SELECT sum(v) FROM ${gains(counter, scope)}`,
  gainedHours: (counter, scope) => `SELECT sum(v) / 3600 FROM ${gains(counter, scope)}`,
  gainedRows: (counter, scope, key) => rowsOf(gains(counter, scope), key, "v > 0"),
  events: (counter, scope) =>
    `SELECT sum(v) FROM ${gains(counter, scope)} WHERE v > 0 AND ${IN_STEPS} ` +
    `GROUP BY ${STEPS} fill(null)`,

  reporting: (scope) => `SELECT count(v) FROM ${latest(HEARTBEAT, scope)}`,
  silent: () =>
    rowsOf(`(${rowsOf(`${samples("$timeFilter", " * 0")}, ${samples(RECENT)}`, "node")})`, "node",
      "v = 0"),
  blind: () => influxdb.rows("node_processes-unreadable", "pool", "node", { is: ">", limit: 0 }),
  countNodes(rows) {
    const marks = rows.map((query) => `(SELECT count(v) AS v FROM (${query}) GROUP BY host)`);
    const all = [...marks, samples(RECENT, " * 0")].join(", ");
    return `SELECT sum(v) FROM (SELECT max(v) AS v FROM ${all} GROUP BY host)`;
  },
};
