// The three kinds of panel, so that all dashboards show units, limits and unknowns alike.
import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as stats from "@grafana/grafana-foundation-sdk/stat";
import * as tables from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";

export const DATASOURCE = { type: "prometheus", uid: "${datasource}" };

/** How a number is shown. `steps` are the first colour, then each colour from its value on. */
export interface Format {
  unit: "bytes" | "percentunit" | "s" | "none";
  decimals?: number;
  steps?: [string, ...[number, string][]];
  words?: Record<number, string>;
  /** What no value means, if not "unknown". */
  absent?: string;
}

export const BYTES: Format = { unit: "bytes" };
export const COUNT: Format = { unit: "none", decimals: 0 };
export const SECONDS: Format = { unit: "s" };
export const RATIO: Format = { unit: "percentunit", decimals: 1 };
export const BAD_COUNT: Format = { ...COUNT, steps: ["green", [1, "red"]] };
export const BAD_BYTES: Format = { ...BYTES, steps: ["green", [1, "orange"]] };
export const HEADROOM: Format = { ...BYTES, steps: ["red", [0, "green"]] };
export const FULLNESS: Format = { ...RATIO, steps: ["green", [0.9, "orange"], [1, "red"]] };
export const EFFICIENCY: Format = {
  ...RATIO,
  steps: ["red", [0.25, "orange"], [0.5, "green"], [1, "orange"]],
};
export const ZOMBIES: Format = { ...RATIO, steps: ["green", [0.05, "orange"], [0.25, "red"]] };
export const STALL: Format = { ...RATIO, steps: ["green", [0.1, "orange"], [0.4, "red"]] };
export const TO_LIMIT: Format = { ...SECONDS, steps: ["red", [60, "orange"], [600, "green"]] };
export const UP: Format = { ...COUNT, steps: ["red", [1, "green"]], words: { 0: "down", 1: "up" } };

function thresholds({ steps: [base, ...rest] = ["text"] }: Format) {
  return new dashboard.ThresholdsConfigBuilder()
    .mode(dashboard.ThresholdsMode.Absolute)
    .steps([{ value: null, color: base }, ...rest.map(([value, color]) => ({ value, color }))]);
}

/** Without its own colour, an unknown would take the first threshold's and look healthy. */
function mappings({ words, absent }: Format): dashboard.ValueMapping[] {
  const unknown: dashboard.SpecialValueMap = {
    type: dashboard.MappingType.SpecialValue,
    options: {
      match: dashboard.SpecialValueMatch.NullAndNan,
      result: { text: absent ?? "unknown", color: "text" },
    },
  };
  if (!words) return [unknown];
  const options = Object.fromEntries(Object.entries(words).map(([key, text]) => [key, { text }]));
  return [unknown, { type: dashboard.MappingType.ValueToText, options }];
}

export const query = (name: string, expr: string) =>
  new prometheus.DataqueryBuilder().datasource(DATASOURCE).refId(name).expr(expr);

/** The value now. A range's last value would go on showing a job that has ended. */
export function stat(title: string, description: string, format: Format, expr: string) {
  const panel = new stats.PanelBuilder()
    .title(title)
    .description(description)
    .datasource(DATASOURCE)
    .span(3)
    .height(4)
    .unit(format.unit)
    .thresholds(thresholds(format))
    .mappings(mappings(format))
    .noValue(format.absent ?? "unknown")
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["last"]))
    .withTarget(query("Value", expr).instant());
  return format.decimals === undefined ? panel : panel.decimals(format.decimals);
}

export interface Line {
  name: string;
  expr: string;
  /** For a query with several series. By default, the name. */
  legend?: string;
  color?: string;
}

export function graph(title: string, description: string, format: Format, lines: Line[]) {
  const panel = new timeseries.PanelBuilder()
    .title(title)
    .description(description)
    .datasource(DATASOURCE)
    .span(12)
    .height(8)
    .maxDataPoints(500)
    .unit(format.unit)
    .axisSoftMin(0)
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
  if (format.decimals !== undefined) panel.decimals(format.decimals);
  if (format.steps) {
    const dashed = common.GraphThresholdsStyleMode.Dashed;
    panel
      .thresholds(thresholds(format))
      .thresholdsStyle(new common.GraphThresholdsStyleConfigBuilder().mode(dashed));
  }
  for (const { name, expr, legend, color } of lines) {
    panel.withTarget(query(name, expr).range().legendFormat(legend ?? name));
    if (color) {
      panel.overrideByQuery(name, [{ id: "color", value: { mode: "fixed", fixedColor: color } }]);
    }
  }
  return panel;
}

export const stacked = (panel: timeseries.PanelBuilder) =>
  panel
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal).group("A"))
    .lineWidth(1)
    .fillOpacity(60);

export const bars = (panel: timeseries.PanelBuilder) =>
  stacked(panel).drawStyle(common.GraphDrawStyle.Bars).interval("1m").noValue("None");

/** The labels that name a table's rows, and the dashboard that each leads to. */
const KEYS = {
  instance: { name: "Node", uid: "node", set: { node: "instance" } },
  slotmem: { name: "Slot", uid: "slot", set: { node: "instance", slot: "slotmem" } },
  owner: { name: "Owner", uid: "owners", set: { owner: "owner" } },
};
type Key = keyof typeof KEYS;

function link(key: Key) {
  const { name, uid, set } = KEYS[key];
  const parts = [
    "${datasource:queryparam}",
    "${pool:queryparam}",
    ...Object.entries(set).map(([variable, label]) => `var-${variable}=\${__data.fields.${label}}`),
    "${__url_time_range}",
  ];
  return { title: `Open this ${name.toLowerCase()}`, url: `/d/slotmem-${uid}?${parts.join("&")}` };
}

export interface Column {
  name: string;
  expr: string;
  /** Without one, the query only brings labels, and its value is hidden. */
  format?: Format;
  /** The labels that it has, if not all of the table's. */
  keys?: Key[];
}

export interface Table {
  keys: Key[];
  columns: Column[];
  /** The column that is sorted, largest first. */
  sortBy: string;
  /** What an empty table says. */
  empty: string;
}

function columnStyle(format: Format): dashboard.DynamicConfigValue[] {
  const colored = [
    { id: "thresholds", value: thresholds(format).build() },
    { id: "custom.cellOptions", value: { type: common.TableCellDisplayMode.ColorText } },
  ];
  return [
    { id: "unit", value: format.unit },
    { id: "mappings", value: mappings(format) },
    ...(format.decimals === undefined ? [] : [{ id: "decimals", value: format.decimals }]),
    ...(format.steps ? colored : []),
  ];
}

/** One query for each column, merged into rows by their labels. */
export function table(title: string, description: string, { keys, columns, sortBy, empty }: Table) {
  // Grafana adds the query's name to the field only when there are several queries.
  const field = ({ name }: Column) => (columns.length > 1 ? `Value #${name}` : "Value");
  const shown = [
    ...keys.map((key) => [key, KEYS[key].name] as const),
    ...columns.filter(({ format }) => format).map((one) => [field(one), one.name] as const),
  ];
  const hidden = ["Time", ...columns.filter(({ format }) => !format).map(field)];
  const panel = new tables.PanelBuilder()
    .title(title)
    .description(description)
    .datasource(DATASOURCE)
    .span(24)
    .height(8)
    .noValue(empty)
    .minWidth(90)
    .cellOptions({ type: common.TableCellDisplayMode.Auto })
    .sortBy([new common.TableSortByFieldStateBuilder().displayName(sortBy).desc(true)])
    .withTransformation({ id: "merge", options: {} })
    .withTransformation({
      id: "organize",
      options: {
        excludeByName: Object.fromEntries(hidden.map((name) => [name, true])),
        indexByName: Object.fromEntries(shown.map(([name], index) => [name, index])),
        renameByName: Object.fromEntries(shown),
      },
    });
  for (const key of keys) {
    panel.overrideByName(KEYS[key].name, [
      { id: "links", value: [link(key)] },
      { id: "noValue", value: "unknown" },
      ...(key === "instance" ? [{ id: "custom.minWidth", value: 180 }] : []),
    ]);
  }
  for (const column of columns) {
    const expr = `max by (${(column.keys ?? keys).join(", ")}) (${column.expr})`;
    panel.withTarget(query(column.name, expr).instant().format(prometheus.PromQueryFormat.Table));
    if (column.format) panel.overrideByName(column.name, columnStyle(column.format));
  }
  return panel;
}
