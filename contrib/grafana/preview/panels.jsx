// Thin stand-ins for Grafana's stat, table and time series panels, around its own components.
import * as data from "@grafana/data";
import * as ui from "@grafana/ui";
import { TableNG } from "@grafana/ui/unstable";
import { useLayoutEffect } from "react";
import { applyNullInsertThreshold } from "./node_modules/@grafana/data/dist/esm/transformations/transformers/nulls/nullInsertThreshold.mjs";

function Empty({ fieldConfig, kind }) {
  const style = { display: "grid", placeItems: "center", height: "100%", textAlign: "center" };
  return (
    <div style={style} data-empty={kind}>
      <ui.Text color="secondary" variant="h5">{fieldConfig.defaults.noValue ?? "No data"}</ui.Text>
    </div>
  );
}

function Stat({ data: { series }, options, fieldConfig, replaceVariables, width, height }) {
  const theme = ui.useTheme2();
  const [value] = data.getFieldDisplayValues(
    { data: series, reduceOptions: options.reduceOptions, fieldConfig, replaceVariables, theme });
  const shown = (
    <ui.BigValue {...options} {...{ theme, width, height }} value={value.display} count={1} />
  );
  return value.hasLinks ? <a href={value.getLinks()[0].href}>{shown}</a> : shown;
}

function Table(props) {
  const { data: { series }, options, width, height } = props;
  if (!series[0]?.length) return <Empty {...props} kind="table" />;
  if (series.length > 1) throw new Error(`"${props.title}" would show only one of its frames`);
  data.cacheFieldDisplayNames(series);
  return <TableNG {...{ width, height }} data={series[0]} sortBy={options.sortBy} />;
}

function Annotations({ config, frames }) {
  const theme = ui.useTheme2();
  useLayoutEffect(() => config.addHook("draw", (plot) => {
    const { ctx, bbox } = plot;
    for (const { time, color } of frames.flatMap((one) => new data.DataFrameView(one).toArray())) {
      ctx.fillStyle = theme.visualization.getColorByName(color);
      for (let y = 0; y < bbox.height; y += 10) {
        ctx.fillRect(plot.valToPos(time, "x", true), bbox.top + y, 1, 5);
      }
    }
  }), [config]);
  return null;
}

function Graph(props) {
  const { data: { series, annotations = [] }, options, timeRange, width, height } = props;
  if (series.length === 0) return <Empty {...props} kind="graph" />;
  const frames = series.map((frame) => applyNullInsertThreshold({ frame }));
  // Grafana numbers the series across frames, which gives each its colour of the palette.
  frames.forEach((frame, index) => (frame.fields[1].state.seriesIndex = index));
  return (
    <ui.TimeSeries {...{ frames, timeRange, width, height, options }} timeZone="utc"
      legend={options.legend} key={annotations.map(({ length }) => length).join()}>
      {(config) => <Annotations config={config} frames={annotations} />}
    </ui.TimeSeries>
  );
}

const setting = (path, process = data.identityOverrideProcessor) =>
  ({ id: path, path, name: path, process, shouldApply: () => true, editor: null, override: null });

data.standardFieldConfigEditorRegistry.setInit(() => [
  ..."unit min max decimals noValue color thresholds mappings links".split(" ")
    .map((p) => setting(p)),
  setting("displayName", data.displayNameOverrideProcessor),
]);
data.standardTransformersRegistry.setInit(() =>
  [...new Map(Object.values(data.standardTransformers).map((one) => [one.id, one])).values()]
    .map((one) => ({ id: one.id, name: one.name, transformation: async () => one })));

function plugin(id, component, color, custom) {
  const made = new data.PanelPlugin(component).useFieldConfig({
    standardOptions: { color: { defaultValue: { mode: color } } },
    useCustomConfig: (builder) =>
      custom.split(" ").forEach((path) => builder.addCustomEditor(setting(path))),
  });
  made.meta = { id, name: id, info: { version: "1" } };
  return made.setDataSupport({ annotations: id === "timeseries" });
}

export const PLUGINS = {
  stat: plugin("stat", Stat, "thresholds", "unused"),
  table: plugin("table", Table, "thresholds", "align cellOptions minWidth width inspect"),
  timeseries: plugin("timeseries", Graph, "palette-classic",
    "drawStyle barMaxWidth lineWidth lineStyle lineInterpolation fillOpacity showPoints stacking " +
      "axisSoftMin axisSoftMax thresholdsStyle"),
};
