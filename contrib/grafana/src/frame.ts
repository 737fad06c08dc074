// What every dashboard has around its panels: variables, annotations and links to the others.
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import { DATASOURCE, query } from "./panels";
import { NODE, OUTCOMES, POOL, events, lastSeen, value } from "./promql";

export function variable(name: string, label: string, series: string, from: string) {
  const text = `label_values(${series}, ${from})`;
  return new dashboard.QueryVariableBuilder(name)
    .label(label)
    .datasource(DATASOURCE)
    .query(text)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.NaturalAsc);
}

export const nodeVariable = () =>
  variable("node", "Node", value("node_bytes-total", POOL), "instance");

export function frame(name: string, description: string) {
  return new dashboard.DashboardBuilder(`slotmem / ${name}`)
    .uid(`slotmem-${name.toLowerCase()}`)
    .description(description)
    .tags(["slotmem"])
    .time({ from: "now-1h", to: "now" })
    .refresh("1m")
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .link(
      new dashboard.DashboardLinkBuilder("slotmem")
        .type(dashboard.DashboardLinkType.Dashboards)
        .tags(["slotmem"])
        .includeVars(true)
        .keepTime(true),
    )
    .withVariable(
      new dashboard.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"),
    )
    .withVariable(
      variable("pool", "Pool", 'collectd_slotmem_node_bytes{type="total"}', "job").description(
        "The Prometheus job that scrapes the pool.",
      ),
    );
}

/** The query is there twice: Grafana has read it from either place, depending on its version. */
export function annotation(name: string, color: string, title: string, expr: string) {
  return new dashboard.AnnotationQueryBuilder()
    .name(name)
    .datasource(DATASOURCE)
    .iconColor(color)
    .titleFormat(title)
    .expr(expr)
    .step("30s")
    .target(query("Anno", expr).interval("30s"));
}

export const nodeEvents = () => [
  ...OUTCOMES.map(({ counter, name, color }) =>
    annotation(name, color, `Action {{type}}: ${name.toLowerCase()}`,
      events(counter, NODE, lastSeen)),
  ),
  annotation("OOM kills", "purple", "OOM kill on this node", events("oom_kills", NODE, lastSeen)),
];
