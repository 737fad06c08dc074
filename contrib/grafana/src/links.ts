// Where a click leads. Each link keeps the data source and the pool.
import { DashboardLinkBuilder } from "@grafana/grafana-foundation-sdk/dashboard";
import { Source } from "./source";

const KEPT = { prometheus: ["pool"], influxdb: [], graphite: ["prefix"] };

/** A name that all of one database's dashboards share, and Prometheus's have as they always had. */
export const family = ({ type }: Source) => (type === "prometheus" ? "slotmem" : `slotmem-${type}`);

export const SAME_TIME = "${__url_time_range}";
export const SAME_NODE = "${node:queryparam}";

export function link(source: Source, title: string, name: string, ...parameters: string[]) {
  const kept = ["datasource", ...KEPT[source.type]].map((variable) => `\${${variable}:queryparam}`);
  const url = `/d/${family(source)}-${name}?${[...kept, ...parameters].join("&")}`;
  return new DashboardLinkBuilder(title).url(url);
}

/** Panels get their numbers last, so generate.ts puts the number in place of the title. */
export const toPanel = (source: Source, name: string, title: string) => [
  link(source, title, name, ...(name === "node" ? [SAME_NODE] : []), SAME_TIME,
    `viewPanel=<${title}>`),
];
