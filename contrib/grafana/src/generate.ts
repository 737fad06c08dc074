// Writes the dashboards as JSON into the directory that is its argument. Those for InfluxDB and
// Graphite go into subdirectories of it.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { accounting } from "./accounting";
import { graphite } from "./graphite";
import { influxdb } from "./influxql";
import { job } from "./job";
import { node } from "./node";
import { owners } from "./owners";
import { pool } from "./pool";
import { prometheus } from "./promql";
import { slot } from "./slot";

/** Defaults of the SDK that Grafana's schema lacks, and one that hides switches in a menu. */
function withoutUnwanted(this: { type?: string }, key: string, value: unknown) {
  const unwanted = key === "footer" || (key.startsWith("auto") && this.type !== "interval");
  return unwanted || value === "inControlsMenu" ? undefined : value;
}

const directory = process.argv[2];
if (!directory) {
  console.error("usage: generate.js DIRECTORY");
  process.exit(2);
}

const SETS = {
  ".": [pool(prometheus), node(prometheus), slot, job, owners, accounting],
  influxdb: [pool(influxdb), node(influxdb)],
  graphite: [pool(graphite), node(graphite)],
};

for (const [subdirectory, builders] of Object.entries(SETS)) {
  mkdirSync(join(directory, subdirectory), { recursive: true });
  for (const builder of builders) {
    const dashboard = builder.build();
    const panels = dashboard.panels ?? [];
    panels.forEach((panel, index) => (panel.id = index + 1));
    // A link to another dashboard must not carry a hidden variable along.
    dashboard.templating.list?.forEach((variable) => (variable.skipUrlSync = !!variable.hide));
    const json = JSON.stringify(dashboard, withoutUnwanted, 2).replace(/(?<=viewPanel=)<(.*?)>/g,
      (_, title) => `${panels.find((panel) => panel.title === title)?.id}`);
    writeFileSync(join(directory, subdirectory, `${dashboard.uid}.json`), `${json}\n`);
  }
}
