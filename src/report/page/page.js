// Draws the tile map. Names reach the page as text nodes only, never as markup.

const WORKERS = 6;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const findings = [...document.querySelectorAll(".finding[data-tile]")];
const marked = new Set(findings.map((finding) => Number(finding.dataset.tile)));
const number = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const ipuOf = (tile) => Math.floor(tile / data.tilesPerIpu);

const METRICS = {
  memory: { label: "Memory", unit: "byte", means: "Peak data" },
  load: { label: "Load", unit: "cycle", means: "Estimated compute" },
  exchange: { label: "Exchange", unit: "byte", means: "Sent and received" },
  mismatch: { label: "Mismatch", unit: "element", means: "Differing" },
};
const metrics = data.metrics.map((metric) => ({ ...metric, ...METRICS[metric.name], most: Math.max(...metric.mostByIpu) }));
const valueOf = (metric, tile) => metric.byIpu[ipuOf(tile)]?.[tile % data.tilesPerIpu];

const view = {
  metric: metrics.find(({ name, most }) => name === "mismatch" && most > 0) ?? metrics[0],
  tile: data.firstTile,
  hex: false,
};

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const quiet = (tag, ...children) => element(tag, { className: "quiet" }, ...children);

function button(properties, pressed, ...children) {
  const node = element("button", properties, ...children);
  node.setAttribute("aria-pressed", pressed);
  return node;
}

function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("div", { className: "scroll" }, element("table", {}, row("th", headings), ...rows.map((cells) => row("td", cells))));
}

// The least amount still stands out from none.
const colour = (fraction) => `color-mix(in srgb, var(--${view.metric.name}) ${25 + 75 * fraction}%, var(--card))`;

function paint(node, value, isMarked) {
  if (value > 0) {
    const fraction = value / view.metric.most;
    Object.assign(node.style, { background: colour(fraction), color: fraction > 0.5 ? "var(--card)" : "var(--ink)" });
  }
  node.classList.toggle("marked", isMarked);
  return node;
}

function columns() {
  const count = Math.min(data.tiles, data.tilesPerIpu);
  return Math.max(Math.min(count, 8), Math.round(Math.sqrt((count * 46) / 32)));
}

function drawMetrics() {
  const choice = (metric) => {
    const onclick = () => show({ metric }, `metric-${metric.name}`);
    return button({ id: `metric-${metric.name}`, onclick }, metric === view.metric, metric.label);
  };
  byId("metrics").replaceChildren(...metrics.map(choice));
}

function drawIpus() {
  const { mostByIpu, byIpu, unit } = view.metric;
  if (mostByIpu.length === 1) return;
  const markedIpus = new Set([...marked].map(ipuOf));
  const choice = (most, ipu) => {
    const title = `IPU ${ipu}: at most ${counted(most, unit)} on a tile`;
    const onclick = () => select(ipu * data.tilesPerIpu);
    const node = button({ id: `ipu-${ipu}`, title, onclick, disabled: !byIpu[ipu] }, ipu === ipuOf(view.tile), ipu);
    return paint(node, most, markedIpus.has(ipu));
  };
  byId("ipus").replaceChildren(quiet("span", "IPU"), ...mostByIpu.map(choice));
}

function drawMap() {
  const { byIpu, mostByIpu, unit, means, most } = view.metric;
  const ipu = ipuOf(view.tile);
  const cell = (value, offset) => {
    const tile = ipu * data.tilesPerIpu + offset;
    const selected = tile === view.tile;
    const properties = { id: `cell-${tile}`, title: `Tile ${tile}: ${counted(value, unit)}`, tabIndex: selected ? 0 : -1 };
    const node = button({ ...properties, onclick: () => select(tile) }, selected, data.tiles <= 256 ? tile : "");
    node.dataset.tile = tile;
    return paint(node, value, marked.has(tile));
  };
  byId("map").style.gridTemplateColumns = `repeat(${columns()}, minmax(0, 64px))`;
  byId("map").replaceChildren(...(byIpu[ipu] ?? []).map(cell));

  const ramp = element("span", { className: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${colour(0)}, ${colour(1)})`;
  const notes = ["Grey is none."];
  if (marked.size > 0) notes.push("A red dot marks the first tile of a finding.");
  if (Object.keys(byIpu).length < mostByIpu.length) notes.push("Faded IPUs are left out, to keep this page small.");
  const scale = most > 0 ? ["0", ramp, counted(most, unit)] : ["none on any tile"];
  byId("legend").replaceChildren(element("span", {}, `${means}:`), ...scale, element("p", {}, notes.join(" ")));
}

function share([tensor, count, ranges, rangeCount, decimal, hex], position) {
  const { name, dtype, grain } = data.tensors[tensor];
  const values = (view.hex ? hex : decimal).split(" ");
  const byWorker = Array.from({ length: grain ? WORKERS : 1 }, () => []);
  values.forEach((value, offset) => byWorker[grain ? Math.floor(offset / grain) % WORKERS : 0].push(value));
  const rows = byWorker[0].map((_, row) => byWorker.map((column) => column[row] ?? ""));
  const indices = ranges.map(([start, end]) => `${start}..${end}`).join(", ") + (rangeCount > ranges.length ? ", …" : "");
  return element("details", { open: position < 3 },
    element("summary", {}, element("code", {}, name), quiet("span", ` ${number(count)} × ${dtype}, elements ${indices}`)),
    element("div", { className: "workers" }, table(byWorker.map((_, worker) => `worker ${worker}`), rows)),
    values.length < count ? quiet("p", `The first ${number(values.length)} of ${number(count)}.`) : "");
}

function mismatch([comparison, byWorker, rows]) {
  const { name, sides } = data.comparisons[comparison];
  const workers = byWorker.flatMap((count, worker) => (count > 0 ? [`${number(count)} on worker ${worker}`] : []));
  return element("details", { open: true },
    element("summary", { className: "alert" }, element("code", {}, name), ` differs: ${workers.join(", ")}`),
    table(["element", "worker", ...sides, "distance"], rows));
}

function drawTile() {
  const { tile } = view;
  const figure = (metric) => {
    const value = valueOf(metric, tile);
    if (value === undefined) return "";
    const full = metric.name === "memory" ? ` (${((100 * value) / data.tileBytes).toFixed(1)}%)` : "";
    return element("div", {}, element("dt", {}, metric.means), element("dd", {}, counted(value, metric.unit) + full));
  };
  const finding = (node) => element("p", { className: "alert" }, node.firstChild.textContent);
  const hex = element("input", { id: "hex", type: "checkbox", checked: view.hex, onchange: () => show({ hex: !view.hex }, "hex") });
  const shares = data.shares[tile];
  let note = "Each worker's values read downward, as the built-in codelets deal them out.";
  if (data.tensors.length === 0) note = "The program did not run, so there are no values.";
  else if (!shares) note = `Values are left out, to keep this page small. See them with --dump TENSOR --tile ${tile}..${tile + 1}.`;
  else if (shares.length === 0) note = "No tensor of this page is on the tile.";
  byId("tile").replaceChildren(
    shares?.length ? element("label", {}, hex, " hex") : "",
    element("h3", {}, `Tile ${tile}`, data.tiles > data.tilesPerIpu ? quiet("span", ` on IPU ${ipuOf(tile)}`) : ""),
    element("dl", {}, ...metrics.map(figure)),
    ...findings.filter((node) => Number(node.dataset.tile) === tile).map(finding),
    ...(data.mismatches[tile] ?? []).map(mismatch),
    ...(shares ?? []).map(share),
    quiet("p", note));
}

// Redrawing replaces the control that had the focus, so `focus` names its successor.
function show(change, focus) {
  Object.assign(view, change);
  drawMetrics();
  drawIpus();
  drawMap();
  drawTile();
  byId(focus)?.focus({ preventScroll: true });
}

function select(tile) {
  if (!(tile >= 0 && tile < data.tiles)) return;
  history.replaceState(null, "", `#tile-${tile}`);
  show({ tile }, `cell-${tile}`);
}

function followLink() {
  const linked = /^#tile-(\d+)$/.exec(location.hash);
  if (!linked) return;
  select(Number(linked[1]));
  byId("tiles").scrollIntoView({ block: "nearest" });
}

byId("map").onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns(), ArrowDown: columns() }[event.key];
  if (!move) return;
  event.preventDefault();
  if (ipuOf(view.tile + move) === ipuOf(view.tile)) select(view.tile + move);
};
addEventListener("hashchange", followLink);
document.querySelectorAll('a[href^="#tile-"]').forEach((link) => (link.onclick = () => setTimeout(followLink)));
show({});
followLink();
