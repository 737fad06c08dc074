// What every dashboard has around its panels: variables, annotations and links to the others.
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import { DataqueryBuilder } from "@grafana/grafana-foundation-sdk/prometheus";
import { family } from "./links";
import { prometheus } from "./promql";
import { Scope, Source, datasource, menu } from "./source";

export function frame(source: Source, scope: Scope, name: string, description: string) {
  const built = new dashboard.DashboardBuilder(`${family(source)} / ${name}`)
    .uid(`${family(source)}-${name.toLowerCase()}`)
    .description(description)
    .tags([family(source)])
    .time({ from: "now-1h", to: "now" })
    .refresh("1m")
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .link(
      new dashboard.DashboardLinkBuilder("slotmem")
        .type(dashboard.DashboardLinkType.Dashboards)
        .tags([family(source)])
        .includeVars(true)
        .keepTime(true),
    )
    .withVariable(
      new dashboard.DatasourceVariableBuilder("datasource").label("Data source").type(source.type),
    );
  source.variables(scope).forEach((variable) => built.withVariable(variable));
  return built;
}

export const ownerMenu = (series: string, label: string) =>
  menu(prometheus, "owner", "Owner", `label_values(${series}, ${label})`)
    .multi(true)
    .includeAll(true)
    .allValue(".+")
    .current({ text: "All", value: "$__all" });

/** The query is there twice: Grafana has read it from either place, depending on its version. */
export function annotation(name: string, color: string, title: string, expr: string) {
  const source = datasource(prometheus);
  return new dashboard.AnnotationQueryBuilder()
    .name(name)
    .datasource(source)
    .iconColor(color)
    .titleFormat(title)
    .expr(expr)
    .step("30s")
    .target(new DataqueryBuilder().datasource(source).refId("Anno").expr(expr).interval("30s"));
}
