// Grafana's published schema (@grafana/schema), as a type that a dashboard's JSON must satisfy.
import type * as schema from "@grafana/schema";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as timeseries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
import type { AnnotationQuery } from "@grafana/grafana-foundation-sdk/dashboard";
import type { Dataquery } from "@grafana/grafana-foundation-sdk/prometheus";

/** JSON holds the values of enums, not their members. */
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

/** The schema leaves a data source's own fields open, so Prometheus's come from the SDK. */
type PromQuery = Omit<Dataquery, "_implementsDataqueryVariant">;
type Plain<Fields> = Pick<PromQuery, "refId" | "datasource"> & Fields;
type Query =
  | PromQuery
  | Plain<{ query: string; alias: string; rawQuery: true; resultFormat: "time_series" }>
  | Plain<{ target: string; textEditor: true }>;
type Annotation = Omit<schema.AnnotationQuery, "target"> &
  Pick<AnnotationQuery, "expr" | "step" | "titleFormat"> & { target: PromQuery };

/** Grafana saves these three for an interval variable, though the schema lacks them. */
type Variable = schema.VariableModel & { auto?: boolean; auto_count?: number; auto_min?: string };

type AnyPanel = Omit<schema.Panel, "type" | "options" | "fieldConfig" | "targets">;
type Panel<Type, Options, Custom> = AnyPanel & {
  type: Type;
  options: Options;
  targets: Query[];
  fieldConfig: Omit<schema.FieldConfigSource, "defaults"> & {
    defaults: Omit<schema.FieldConfig, "custom"> & { custom?: Custom };
  };
};

export type Dashboard = Json<
  Omit<schema.Dashboard, "panels" | "annotations" | "templating"> & {
    templating: { list: Variable[] };
    annotations: { list?: Annotation[] };
    panels: (
      | Panel<"stat", stat.Options, never>
      | Panel<"table", table.Options, table.FieldConfig>
      | Panel<"timeseries", timeseries.Options, timeseries.FieldConfig>
    )[];
  }
>;
