// Shows the dashboard that the address names, as /d/UID?from=MS&to=MS&var-NAME=VALUE&viewPanel=ID.
// Without a time range, the dashboard's own is counted from now=MS.
import * as data from "@grafana/data";
import * as runtime from "@grafana/runtime";
import * as scenes from "@grafana/scenes";
import * as ui from "@grafana/ui";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router-dom";
import { from, startWith } from "rxjs";
import { PLUGINS } from "./panels";

const address = new URLSearchParams(location.search);

runtime.setAppEvents(new data.EventBusSrv());
runtime.setTemplateSrv({ getVariables: () => [], getAdhocFilters: () => [] });
runtime.setPluginImportUtils({ getPanelPluginFromCache: (id) => PLUGINS[id] });
runtime.setRunRequest((source, request) => {
  const state = (state, series) => ({ state, series, request, timeRange: request.range });
  const answer = source.frames(request).catch((error) => (console.error(error.message), []));
  return from(answer.then((series) => state("Done", series))).pipe(startWith(state("Loading", [])));
});

function variable({ type, current, ...model }) {
  const value = address.get(`var-${model.name}`) ?? current?.value ?? "";
  if (type === "textbox") return new scenes.TextBoxVariable({ ...model, value });
  if (type === "interval") {
    const auto =
      { autoEnabled: true, autoStepCount: model.auto_count, autoMinInterval: model.auto_min };
    const chosen = value.replace(/_interval_.*/, "");
    const intervals = [...new Set([...model.query.split(","), chosen])];
    return new scenes.IntervalVariable({ ...model, ...auto, intervals, value: chosen });
  }
  if (type === "datasource") {
    return new scenes.DataSourceVariable({ ...model, pluginId: model.query });
  }
  const made = new scenes.QueryVariable({ ...model, value, text: value, isMulti: model.multi });
  // Grafana keeps a value from the address, even if it is not among the options.
  made.skipNextValidation = address.has(`var-${model.name}`);
  return made;
}

function gridItem({ gridPos: { x, y, w, h }, type, targets, transformations = [], ...model }) {
  const { datasource, maxDataPoints, interval, title, description, options, fieldConfig } = model;
  const $data = new scenes.SceneQueryRunner(
    { datasource, queries: targets, maxDataPoints: maxDataPoints ?? 500, minInterval: interval });
  const body = new scenes.VizPanel({
    title, description, options, fieldConfig,
    pluginId: type,
    $data: new scenes.SceneDataTransformer({ $data, transformations }),
  });
  return new scenes.SceneGridItem({ x, y, width: w, height: h, body });
}

function scene({ panels, templating, annotations, time }) {
  const alone = panels.find(({ id }) => `${id}` === address.get("viewPanel"));
  const shown = alone ? [{ ...alone, gridPos: { x: 0, y: 0, w: 24, h: 12 } }] : panels;
  const [start, end] = ["from", "to"].map((name) => {
    const given = address.get(name);
    const now = data.dateTime(Number(address.get("now")));
    return given ? new Date(Number(given) || given).toISOString()
      : data.dateMath.parseDateMath(time[name].slice("now".length), now).toISOString();
  });
  const layers = (annotations.list ?? []).map((query) =>
    new scenes.dataLayers.AnnotationsDataLayer({ name: query.name, query }));
  return new scenes.EmbeddedScene({
    $timeRange: new scenes.SceneTimeRange({ from: start, to: end, timeZone: "utc" }),
    $variables: new scenes.SceneVariableSet({ variables: templating.list.map(variable) }),
    $data: new scenes.SceneDataLayerSet({ layers }),
    controls: [new scenes.VariableValueSelectors({})],
    body: new scenes.SceneGridLayout({ children: shown.map(gridItem) }),
  });
}

async function show() {
  const dashboard = await (await fetch(`${location.pathname}.json`)).json();
  const root = scene(dashboard);
  const done = (object) => object.state.data?.state === "Done";
  window.isLoaded = () =>
    root.state.$data.state.layers.every(done) &&
    root.state.body.state.children.every(({ state }) => done(state.body.state.$data));
  createRoot(document.querySelector("main")).render(
    <BrowserRouter>
      <ui.ThemeContext.Provider value={runtime.config.theme2}>
        <ui.GlobalStyles />
        <ui.PortalContainer />
        <h4>{dashboard.title}</h4>
        <root.Component model={root} />
      </ui.ThemeContext.Provider>
    </BrowserRouter>,
  );
}

show();
