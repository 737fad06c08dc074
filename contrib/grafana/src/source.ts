// What the Pool and Node dashboards ask of a database, which each answers in its own language.
// Values have their names in collectd, such as "node_bytes-total".
import type * as cog from "@grafana/grafana-foundation-sdk/cog";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";

/** The whole pool, or the node that is chosen in the dashboard's menu. */
export type Scope = "pool" | "node";

/** What a table's rows are. An action and an owner are both the second part of a value's name. */
export type Key = "node" | "slot" | "owner" | "action";

export type Combine = "sum" | "max" | "avg" | "min";

/** A value now, one at each step of the time range, or one for each row of a table. */
export type Shape = "now" | "range" | "rows";

export interface Condition {
  is: ">" | "<";
  limit: number;
}

export interface Source {
  type: "prometheus" | "influxdb" | "graphite";
  variables(scope: Scope): cog.Builder<dashboard.VariableModel>[];
  target(name: string, text: string, shape: Shape, legend?: string): cog.Builder<cog.Dataquery>;

  /** The sum over all nodes, slots or owners that know the value. */
  now(name: string, scope: Scope): string;
  range(name: string, scope: Scope, combine?: Combine): string;
  /** The present values. `top` keeps only that many of the largest. */
  rows(name: string, scope: Scope, key: Key, only?: Condition, top?: number): string;

  /** What a counter gained in the time range: in all, where it gained any, and at each step. */
  gained(counter: string, scope: Scope): string;
  /** The same for a counter of seconds, in hours. */
  gainedHours(counter: string, scope: Scope): string;
  gainedRows(counter: string, scope: Scope, key: Key): string;
  events(counter: string, scope: Scope): string;

  /** The number of nodes that report now. */
  reporting(scope: Scope): string;
  /** A row with the value 0 for each node that has stopped reporting. */
  silent(): string;
  /** A row for each node that cannot measure its jobs. */
  blind(): string;
  /** The number of nodes that are a row in any of these. It is unknown for an empty pool. */
  countNodes(rows: string[]): string;
}

export const datasource = ({ type }: Pick<Source, "type">) => ({ type, uid: "${datasource}" });

export const menu = (source: Pick<Source, "type">, name: string, label: string, query: string) =>
  new dashboard.QueryVariableBuilder(name)
    .label(label)
    .datasource(datasource(source))
    .query(query)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.NaturalAsc);

/** For the data sources that the SDK has no builder for. */
export const plainTarget = (source: Source, refId: string, fields: object) => ({
  build: () =>
    ({ refId, datasource: datasource(source), ...fields, _implementsDataqueryVariant() {} }),
});
