// What every dashboard has around its panels: variables, annotations and links to the others.
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import { DataqueryBuilder } from "@grafana/grafana-foundation-sdk/prometheus";
import { family } from "./links";
import { prometheus } from "./promql";
import { Scope, Source, datasource, menu } from "./source";

export function frame(source: Source, scope: Scope, name: string, description: string) {
  // Links between the others keep the time range, which would show an hour in place of the month.
  const monthly = name === "Accounting";
  const bar = (tag: string, keepTime: boolean) =>
    new dashboard.DashboardLinkBuilder(tag)
      .type(dashboard.DashboardLinkType.Dashboards)
      .tags([tag])
      .includeVars(true)
      .keepTime(keepTime);
  const built = new dashboard.DashboardBuilder(`${family(source)} / ${name}`)
    .uid(`${family(source)}-${name.toLowerCase()}`)
    .description(description)
    .tags([monthly ? `${family(source)}-monthly` : family(source)])
    .time({ from: "now-1h", to: "now" })
    .refresh("1m")
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .link(bar(family(source), !monthly))
    .withVariable(
      new dashboard.DatasourceVariableBuilder("datasource").label("Data source").type(source.type),
    );
  if (source === prometheus) built.link(bar("slotmem-monthly", false));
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
