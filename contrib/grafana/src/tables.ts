// Tables with one query for each column, whose rows lead to other dashboards.
import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as tables from "@grafana/grafana-foundation-sdk/table";
import { Format, mappings, thresholds } from "./formats";
import { SAME_NODE, SAME_TIME, link } from "./links";
import { LABELS } from "./promql";
import { Key, Source, datasource } from "./source";

export interface Column {
  name: string;
  expr: string;
  /** Without one, the query only brings labels, and its value is hidden. */
  format?: Format;
}

export interface Table {
  /** Only Prometheus's tables can have more than one. */
  keys: Key[];
  columns: Column[];
  /** The column that is sorted, largest first. */
  sortBy: string;
  /** What an empty table says. */
  empty: string;
}

/** These fit a host name of 45 characters and an owner of 16. Other columns share the rest. */
const KEYS = {
  node: { title: "Node", width: 320 },
  slot: { title: "Slot", width: 100 },
  owner: { title: "Owner", width: 130 },
  action: { title: "Action", width: 130 },
};

function linksOf(source: Source, key: Key, keys: Key[]) {
  const set = (variable: Key) => `var-${variable}=\${__data.fields.${KEYS[variable].title}}`;
  const open = (name: string, ...parameters: string[]) =>
    [link(source, `Open this ${key}`, name, ...parameters, SAME_TIME).build()];
  if (key === "node") return open("node", set("node"));
  if (key === "action" || source.type !== "prometheus") return [];
  if (key === "owner") return open("owners", set("owner"));
  return open("slot", keys.includes("node") ? set("node") : SAME_NODE, set("slot"));
}

function columnStyle(name: string, format: Format): dashboard.DynamicConfigValue[] {
  const colored = [
    { id: "thresholds", value: thresholds(format).build() },
    { id: "custom.cellOptions", value: { type: common.TableCellDisplayMode.ColorText } },
  ];
  return [
    { id: "unit", value: format.unit },
    { id: "mappings", value: mappings(format) },
    // The header also needs room for the arrow that shows the sorting.
    { id: "custom.minWidth", value: Math.max(80, 30 + 7 * name.length) },
    ...(format.decimals === undefined ? [] : [{ id: "decimals", value: format.decimals }]),
    ...(format.steps ? colored : []),
  ];
}

function organize(shown: (readonly [string, string])[], hidden: string[]) {
  return {
    id: "organize",
    options: {
      excludeByName: Object.fromEntries(hidden.map((name) => [name, true])),
      indexByName: Object.fromEntries(shown.map(([name], index) => [name, index])),
      renameByName: Object.fromEntries(shown),
    },
  };
}

/** Prometheus gives a table for each query, and these are merged by their labels. */
function mergeByLabels({ keys, columns }: Table): dashboard.DataTransformerConfig[] {
  // Grafana adds the query's name to the field only when there are several queries.
  const field = ({ name }: Column) => (columns.length > 1 ? `Value #${name}` : "Value");
  const shown = [
    ...keys.map((key) => [LABELS[key], KEYS[key].title] as const),
    ...columns.filter(({ format }) => format).map((one) => [field(one), one.name] as const),
  ];
  const hidden = ["Time", ...columns.filter(({ format }) => !format).map(field)];
  return [{ id: "merge", options: {} }, organize(shown, hidden)];
}

/** The others give a series for each cell, which is named after its row. */
function joinByName({ keys, columns }: Table): dashboard.DataTransformerConfig[] {
  return [
    ...columns.flatMap(({ name }) => [
      { id: "reduce", filter: { id: "byRefId", options: name }, options: { reducers: ["last"] } },
      { id: "renameByRegex", options: { regex: "^Last$", renamePattern: name } },
    ]),
    { id: "joinByField", options: { byField: "Field", mode: "outer" } },
    organize([
      ...keys.map((key) => ["Field", KEYS[key].title] as const),
      ...columns.map(({ name }) => [name, name] as const),
    ], []),
  ];
}

export function table(source: Source, title: string, description: string, content: Table) {
  const { keys, columns, sortBy, empty } = content;
  const panel = new tables.PanelBuilder()
    .title(title)
    .description(description)
    .datasource(datasource(source))
    .span(24)
    .height(8)
    .noValue(empty)
    .cellOptions({ type: common.TableCellDisplayMode.Auto })
    .sortBy([new common.TableSortByFieldStateBuilder().displayName(sortBy).desc(true)])
    .transformations(source.type === "prometheus" ? mergeByLabels(content) : joinByName(content));
  for (const key of keys) {
    panel.overrideByName(KEYS[key].title, [
      { id: "links", value: linksOf(source, key, keys) },
      { id: "noValue", value: "unknown" },
      { id: "custom.width", value: KEYS[key].width },
    ]);
  }
  for (const { name, expr, format } of columns) {
    panel.withTarget(source.target(name, expr, "rows"));
    if (format) panel.overrideByName(name, columnStyle(name, format));
  }
  return panel;
}
