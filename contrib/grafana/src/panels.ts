// Numbers and graphs.
import * as common from "@grafana/grafana-foundation-sdk/common";
import * as stats from "@grafana/grafana-foundation-sdk/stat";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";
import { AMOUNT, BYTES, COUNT, Format, mappings, thresholds } from "./formats";
import { Scope, Source, datasource } from "./source";

export const SAVED = "Saved jobs passed their allocation on a loan, and ran to their end.";
export const LOST =
  "Lost runs were ended by the OOM killer, or by slotmem: requeued, or stopped as borrowers.";
export const IDLE = "Idle memory is allocated to running jobs and not used, summed job by job.";
export const LENT = "Lent memory is what jobs' limits allow beyond their allocations.";
export const OPPORTUNISTIC = "Opportunistic memory is what the jobs beyond the RAM use.";
export const EXCEEDED = "Exceeded is what jobs hold beyond their allocations, swap included.";

export const EVENTS = [
  { counter: "actions_done", name: "Done", color: "green" },
  { counter: "actions_failed", name: "Failed", color: "red" },
  { counter: "actions_refused", name: "Refused", color: "orange" },
  { counter: "actions_dry_run", name: "Dry run", color: "blue" },
  { counter: "oom_kills", name: "OOM kills", color: "purple" },
];

export interface Line {
  name: string;
  expr: string;
  /** For a query with several series. By default, the name. */
  legend?: string;
  color?: string;
  /** For a line that may lie on another, and would hide it. */
  dashed?: boolean;
}

export function panels(source: Source) {
  const tile = (title: string, description: string, format: Format) =>
    new stats.PanelBuilder()
      .title(title)
      .description(description)
      .datasource(datasource(source))
      .span(3)
      .height(3)
      .unit(format.unit)
      .thresholds(thresholds(format))
      .mappings(mappings(format))
      .noValue(format.absent?.[0] ?? "unknown")
      .graphMode(common.BigValueGraphMode.None);

  const last = () => new common.ReduceDataOptionsBuilder().calcs(["last"]);

  /** The value now. The last one that is known would go on showing a job that has ended. */
  function stat(title: string, description: string, format: Format, expr: string) {
    const panel = tile(title, description, format)
      .text(new common.VizTextDisplayOptionsBuilder().valueSize(28))
      .reduceOptions(last())
      .withTarget(source.target("Value", expr, "now"));
    return format.decimals === undefined ? panel : panel.decimals(format.decimals);
  }

  /** Shows a label of the query's one row, and not its value. The text shrinks to fit. */
  const label = (title: string, description: string, format: Format, name: string, expr: string) =>
    tile(title, description, format)
      .reduceOptions(last().fields(`/^${name}$/`))
      .withTarget(source.target("Value", expr, "rows"));

  function graph(title: string, description: string, format: Format, lines: Line[]) {
    const panel = new timeseries.PanelBuilder()
      .title(title)
      .description(description)
      .datasource(datasource(source))
      .span(12)
      .height(8)
      .maxDataPoints(500)
      .unit(format.unit)
      .axisSoftMin(0)
      .axisSoftMax(format.reach ?? 1)
      .lineWidth(2)
      .showPoints(common.VisibilityMode.Never)
      .legend(
        new common.VizLegendOptionsBuilder()
          .showLegend(true)
          .displayMode(common.LegendDisplayMode.List)
          .placement(common.LegendPlacement.Bottom),
      )
      .tooltip(
        new common.VizTooltipOptionsBuilder()
          .mode(common.TooltipDisplayMode.Multi)
          .sort(common.SortOrder.Descending),
      );
    // On an axis, no decimals means whole numbers only, which a ratio's 0.25 is not.
    if (format.unit === "none") panel.decimals(0);
    if (format.steps) {
      const dashed = common.GraphThresholdsStyleMode.Dashed;
      panel
        .thresholds(thresholds(format))
        .thresholdsStyle(new common.GraphThresholdsStyleConfigBuilder().mode(dashed));
    }
    for (const { name, expr, legend, color, dashed } of lines) {
      panel.withTarget(source.target(name, expr, "range", legend));
      if (!color) continue;
      panel.overrideByQuery(name, [
        { id: "color", value: { mode: "fixed", fixedColor: color } },
        ...(dashed ? [{ id: "custom.lineStyle", value: { fill: "dash", dash: [6, 8] } }] : []),
      ]);
    }
    return panel;
  }

  const events = (scope: Scope) =>
    bars(graph("Actions and OOM kills",
      "What notify_slotmem decided, by outcome, and the jobs that the OOM killer hit. " +
        "The lender's decisions count as actions.", COUNT,
      EVENTS.map(({ counter, ...line }) => ({ ...line, expr: source.events(counter, scope) }))))
      .noValue("None reported");

  /** One row of numbers on the policy overcommit. */
  const overcommit = (scope: Scope) => [
    stat("Opportunistic jobs", "Jobs that run beyond the RAM, in memory that others leave idle.",
      COUNT, source.now("node_slots-opportunistic", scope)),
    stat("Opportunistic use", OPPORTUNISTIC, BYTES, source.now("node_bytes-opportunistic", scope)),
    stat("Core-hours gained",
      "What jobs ran as opportunistic, in runs that ended in this time range and were not cut short.",
      AMOUNT, source.gainedHours("core_seconds-gained", scope)),
    stat("Core-hours lost", "Opportunistic runs that gave way in this time range, and start afresh.",
      AMOUNT, source.gainedHours("core_seconds-lost", scope)),
  ].map((panel) => panel.span(6));

  return { stat, label, graph, events, overcommit };
}

export const stacked = (panel: timeseries.PanelBuilder) =>
  panel
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal).group("A"))
    .lineWidth(1)
    .fillOpacity(60);

export const bars = (panel: timeseries.PanelBuilder) =>
  stacked(panel).drawStyle(common.GraphDrawStyle.Bars).barMaxWidth(16).maxDataPoints(30);
