// Stand-ins for Grafana's three data sources. They ask real servers, and shape the answers as
// Grafana does. The bundle also uses this file as the list of data sources.
import { createDataFrame, rangeUtil } from "@grafana/data";
import { sceneGraph } from "@grafana/scenes";
import { of } from "rxjs";

const seconds = (time) => Math.floor(time.valueOf() / 1000);

async function post(path, parameters) {
  const reply = await fetch(path, { method: "POST", body: new URLSearchParams(parameters) });
  if (!reply.ok) throw new Error(`${JSON.stringify(parameters)}: ${await reply.text()}`);
  return reply.json();
}

function fill(text, request, more = {}, format = undefined) {
  const { __sceneObject: object } = request.scopedVars;
  const extra = Object.entries(more).map(([name, value]) => [name, { text: value, value }]);
  const variables = { ...request.scopedVars, ...Object.fromEntries(extra) };
  return sceneGraph.interpolate(object.value.valueOf(), text, variables, format);
}

/** Each point is [seconds, value]. */
const series = (refId, name, points, labels = {}, interval = undefined) =>
  createDataFrame({
    refId,
    fields: [
      { name: "Time", type: "time", config: { interval }, values: points.map(([at]) => at * 1000) },
      {
        name: "Value",
        type: "number",
        labels,
        config: { displayNameFromDS: name },
        values: points.map(([, value]) => (value === null ? null : Number(value))),
      },
    ],
  });

function promql(text, request, step) {
  const range = seconds(request.range.to) - seconds(request.range.from);
  const anyOf = (value) =>
    Array.isArray(value)
      ? `(${value.map((one) => one.replace(/[$^*{}[\]+?.()|]/g, "\\\\$&")).join("|")})`
      : value;
  return fill(text, request, { __range: `${range}s`, __interval: `${step}s` },
    anyOf);
}

function labelTable(refId, valueName, result) {
  const labels = [...new Set(result.flatMap(({ metric }) => Object.keys(metric)))].sort();
  const field = (name, type, pick) => ({ name, type, values: result.map(pick) });
  return createDataFrame({
    refId,
    fields: [
      field("Time", "time", ({ value }) => value[0] * 1000),
      ...labels.map((label) => field(label, "string", ({ metric }) => metric[label] ?? "")),
      field(valueName, "number", ({ value }) => Number(value[1])),
    ],
  });
}

const prometheus = {
  async frames({ refId, expr, instant, format, legendFormat = "", interval = "1s" }, request) {
    const step =
      Math.max(Math.ceil(request.intervalMs / 1000), rangeUtil.intervalToSeconds(interval));
    const [start, end] = [request.range.from, request.range.to].map(seconds);
    const query = promql(expr, request, step);
    const { data: { result } } = await (instant
      ? post("/prometheus/api/v1/query", { query, time: end })
      : post("/prometheus/api/v1/query_range",
        { query, step, start: start - (start % step), end: end - (end % step) }));
    if (format === "table") {
      return [labelTable(refId, request.targets.length > 1 ? `Value #${refId}` : "Value", result)];
    }
    return result.map(({ metric, value, values }) =>
      series(refId, legendFormat.replace(/{{(\w+)}}/g, (_, label) => metric[label] ?? ""),
        values ?? [value], metric, step * 1000));
  },
  async options(text, request) {
    const [start, end] = [request.range.from, request.range.to].map(seconds);
    const [, call, inside] = /^(\w+)\((.*)\)$/s.exec(promql(text, request));
    if (call === "query_result") {
      const { data } = await post("/prometheus/api/v1/query", { query: inside, time: end });
      return data.result.map(({ metric, value }) => {
        const labels = Object.entries(metric).map(([label, text]) => `${label}="${text}"`);
        return `{${labels.join(",")}} ${value[1]} ${value[0] * 1000}`;
      });
    }
    const [, match, label] = /^(.*), (\w+)$/s.exec(inside);
    const parameters = new URLSearchParams({ "match[]": match, start, end });
    const reply = await fetch(`/prometheus/api/v1/label/${label}/values?${parameters}`);
    return (await reply.json()).data;
  },
};

async function influxql(text, request) {
  const timeFilter = `time >= ${+request.range.from}ms and time <= ${+request.range.to}ms`;
  const q = fill(text, request, { timeFilter });
  const { results: [answer] } = await post("/influxdb/query", { db: "collectd", epoch: "s", q });
  if (answer.error) throw new Error(`${q}: ${answer.error}`);
  return answer.series ?? [];
}

const influxdb = {
  frames: async ({ refId, query, alias }, request) =>
    (await influxql(query, request)).map(({ tags, values }) =>
      series(refId, alias.replace(/\$tag_(\w+)/, (_, tag) => tags[tag]), values, tags)),
  options: async (text, request) =>
    (await influxql(text, request)).flatMap(({ values }) => values.map((row) => row[1])),
};

const graphite = {
  async frames({ refId, target }, request) {
    const found = await post("/graphite/render", {
      target: fill(target, request),
      from: seconds(request.range.from),
      until: seconds(request.range.to),
      maxDataPoints: request.maxDataPoints,
      format: "json",
    });
    return found.map((one) => series(refId, one.target, one.datapoints.map((p) => p.reverse())));
  },
  options: async (text, request) =>
    (await post("/graphite/metrics/find", { query: fill(text, request) })).map((one) => one.text),
};

const SOURCES = { prometheus, influxdb, graphite };

export const getDataSourceInstanceList = async ({ pluginId }) =>
  [{ name: pluginId, uid: pluginId, type: pluginId }];

export const getDefaultDataSourceInstanceListItem = async ([first]) => first;

export const getDataSourceInstance = async ({ type }) => ({
  type,
  uid: type,
  // This is the data source's setting "scrape interval", or "min time interval".
  interval: new URLSearchParams(location.search).get("interval"),
  getRef: () => ({ type, uid: type }),
  frames: async (request) =>
    (await Promise.all(request.targets.map((one) => SOURCES[type].frames(one, request)))).flat(),
  metricFindQuery: async (text, request) =>
    (await SOURCES[type].options(text, request)).map((option) => ({ text: option })),
  annotations: {
    prepareQuery: ({ target }) => target,
    processEvents: ({ name }, frames) =>
      of(frames.flatMap(({ fields }) => fields[0].values.map((time) => ({ time, title: name })))),
  },
});
