// Draws the tile map. Names reach the page as text nodes only, never as markup.

const WORKERS = 6;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const findings = [...document.querySelectorAll("#findings .finding")];
// A vertex may be on one tile, and the element that it uses on another.
const tilesOf = ({ dataset }) => [dataset.tile, dataset.elementTile].filter(Boolean).map(Number);
const marked = new Set(findings.flatMap(tilesOf));
const named = new Set(data.named.map(([tensor, index]) => `${tensor}/${index}`));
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
  // The element that a link led to, as `tensor/index`.
  element: null,
  // The parts of the panel that the user has opened or closed, which stay so on every tile.
  open: new Map(),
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
    node.classList.toggle("overfull", view.metric.name === "memory" && value > data.tileBytes);
    return paint(node, value, marked.has(tile));
  };
  byId("map").style.gridTemplateColumns = `repeat(${columns()}, minmax(0, 64px))`;
  byId("map").replaceChildren(...(byIpu[ipu] ?? []).map(cell));

  const ramp = element("span", { className: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${colour(0)}, ${colour(1)})`;
  const notes = ["Grey is none."];
  if (view.metric.name === "memory" && most > data.tileBytes) notes.push("A red frame marks a tile that is too full.");
  if (marked.size > 0) notes.push("A red dot marks the first tile of a finding.");
  if (Object.keys(byIpu).length < mostByIpu.length) notes.push("Faded IPUs are left out, to keep this page small.");
  const scale = most > 0 ? ["0", ramp, counted(most, unit)] : ["none on any tile"];
  byId("legend").replaceChildren(element("span", {}, `${means}:`), ...scale, element("p", {}, notes.join(" ")));
}

function indexOf(flat, shape) {
  const indices = [];
  for (const length of shape.toReversed()) {
    indices.unshift(flat % length);
    flat = Math.floor(flat / length);
  }
  return shape.length > 0 ? `[${indices.join(", ")}]` : "";
}

function details(key, isOpen, summary, ...children) {
  const node = element("details", { open: view.open.get(key) ?? isOpen }, summary, ...children);
  summary.onclick = () => view.open.set(key, !node.open);
  return node;
}

// `state` is "u" if the element was never written, and "d" if it differs from its reference.
function value(tensor, offset, index, text, state) {
  const { shape, split } = data.tensors[tensor];
  const worker = split?.worker ?? Math.floor(offset / split?.grain) % WORKERS;
  const label = element("small", {}, element("span", {}, indexOf(index, shape)));
  if (split && state !== "u") label.append(element("span", { className: "worker", title: `worker ${worker}` }, `w${worker}`));
  const node = element("div", { className: "value" }, label, element("span", {}, state === "u" ? "unwritten" : text));
  node.dataset.element = `${tensor}/${index}`;
  node.classList.toggle("unwritten", state === "u");
  node.classList.toggle("differs", state === "d");
  node.classList.toggle("named", named.has(node.dataset.element));
  node.classList.toggle("chosen", node.dataset.element === view.element);
  return node;
}

// Each run is consecutive elements: their offset in the share, their first index, and their count.
function share([tensor, count, ranges, rangeCount, runs, decimal, hex, states], position) {
  const { name, dtype } = data.tensors[tensor];
  const texts = (byId("hex").checked ? hex : decimal).split(" ");
  const grid = element("div", { className: "values" });
  let [listed, end] = [0, 0];
  const skipTo = (offset) => {
    if (offset > end) grid.append(quiet("p", `${counted(offset - end, "element")} left out`));
  };
  for (const [offset, index, length] of runs) {
    skipTo(offset);
    for (let n = 0; n < length; n++, listed++) grid.append(value(tensor, offset + n, index + n, texts[listed], states[listed]));
    end = offset + length;
  }
  skipTo(count);
  const widths = [...grid.querySelectorAll(".value > *")].map((part) => part.textContent.length);
  grid.style.setProperty("--width", `${Math.max(9, ...widths) + 2}ch`);

  const more = rangeCount > ranges.length ? ` and ${counted(rangeCount - ranges.length, "more range")}` : "";
  const indices = ranges.map(([start, stop]) => `${start}..${stop}`).join(", ") + more;
  const summary = element("summary", {}, element("code", {}, name), quiet("span", ` ${number(count)} × ${dtype}, elements ${indices}`));
  return details(`tensor ${tensor}`, position < 3 || grid.querySelector(".named, .differs") !== null, summary, grid);
}

function mismatch([comparison, count, workers, rows]) {
  const { name, sides, shape } = data.comparisons[comparison];
  const cells = ([tensor, index, worker, ...rest]) => {
    const text = name + indexOf(index, shape) || "the element";
    const link = tensor === null ? text : element("a", { href: `#tile-${view.tile}/${tensor}/${index}` }, text);
    return [link, ...(workers ? [worker] : []), ...rest];
  };
  const what = `${counted(count, "element")} ${count === 1 ? "differs" : "differ"}${workers ? `: ${workers}` : ""}`;
  return details(`comparison ${comparison}`, true,
    element("summary", { className: "alert" }, ...(name ? [element("code", {}, name), ": "] : []), what),
    table(["element", ...(workers ? ["worker"] : []), ...sides, "distance"], rows.map(cells)),
    rows.length < count ? quiet("p", `${number(rows.length)} of the ${number(count)} are listed: the first few, and the largest.`) : "");
}

// What the reader needs to know about the values in the panel.
function notesOn(tile, listed) {
  if (data.tensors.length === 0) return ["There are no values, since the program did not run or has no tensors."];
  const notes = [];
  const has = (selector) => listed.some((node) => node.querySelector(selector));
  const hasFiles = data.tensors.some(({ isFile }) => isFile);
  if (has(".worker")) notes.push(`w0 to w5 are the workers that ${hasFiles ? "a generator would use for" : "wrote"} the values.`);
  if (has(".named")) notes.push("A finding names each framed value.");
  if (has(".differs")) notes.push("Red values differ from their reference.");
  const differing = metrics.find(({ name }) => name === "mismatch");
  if (differing && valueOf(differing, tile) > 0 && !data.mismatches[tile]) notes.push("This tile's table of mismatches is left out.");
  if (!data.shares[tile] || has(".values > p")) {
    const advice = hasFiles ? "" : ` See them all with --dump TENSOR --tile ${tile}..${tile + 1} --format csv.`;
    notes.push(`Values are left out, to keep this page small.${advice}`);
  } else if (listed.length === 0) notes.push("No tensor of this page is on the tile.");
  if (data.tensorsLeftOut > 0) notes.push(`The page leaves out ${counted(data.tensorsLeftOut, "tensor")}, which may be here too.`);
  return notes;
}

function drawTile() {
  const { tile } = view;
  const figure = (metric) => {
    const amount = valueOf(metric, tile);
    if (amount === undefined) return "";
    const full = metric.name === "memory" ? ` (${((100 * amount) / data.tileBytes).toFixed(1)}%)` : "";
    return element("div", {}, element("dt", {}, metric.means), element("dd", {}, counted(amount, metric.unit) + full));
  };
  const finding = (node) => element("div", { className: node.className }, node.firstChild.cloneNode(true));
  const isMarked = (node) => node.querySelector(".named, .differs") !== null;
  const listed = (data.shares[tile] ?? []).map(share).sort((a, b) => isMarked(b) - isMarked(a));
  byId("tile").replaceChildren(
    element("h3", {}, `Tile ${tile}`, data.tiles > data.tilesPerIpu ? quiet("span", ` on IPU ${ipuOf(tile)}`) : ""),
    element("dl", {}, ...metrics.map(figure)),
    ...findings.filter((node) => tilesOf(node).includes(tile)).map(finding),
    quiet("p", notesOn(tile, listed).join(" ")),
    ...(data.mismatches[tile] ?? []).map(mismatch),
    ...listed);
}

// Scrolls the panel, and only the panel, to the element of a link or else to the first of a finding.
function reveal() {
  const panel = byId("tile");
  const target = panel.querySelector(".chosen") ?? panel.querySelector("details[open] .named");
  panel.scrollTop = 0;
  if (!target) return;
  const { top, bottom } = target.getBoundingClientRect();
  const frame = panel.getBoundingClientRect();
  if (bottom > frame.bottom) panel.scrollTop = top - frame.top - frame.height / 2;
}

// Redrawing replaces the control that had the focus, so `focus` names its successor.
function show(change, focus) {
  const { scrollTop } = byId("tile");
  Object.assign(view, change);
  drawMetrics();
  drawIpus();
  drawMap();
  drawTile();
  byId("tile").scrollTop = scrollTop;
  if (focus !== "number") byId("number").value = view.tile;
  byId(focus)?.focus({ preventScroll: true });
}

function select(tile, { chosen = null, focus = `cell-${tile}` } = {}) {
  if (!(tile >= 0 && tile < data.tiles)) return;
  history.replaceState(null, "", `#tile-${tile}${chosen ? `/${chosen}` : ""}`);
  if (chosen) view.open.set(`tensor ${parseInt(chosen)}`, true);
  show({ tile, element: chosen }, focus);
  reveal();
}

function follow(hash) {
  const [, tile, chosen] = /^#tile-(\d+)(?:\/(\d+\/\d+))?$/.exec(hash) ?? [];
  if (!tile) return;
  select(Number(tile), { chosen });
  byId("tiles").scrollIntoView({ block: "nearest" });
  document.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
}

addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns(), ArrowDown: columns() }[event.key];
  const isModified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!move || isModified || event.target === byId("number")) return;
  // Up and down are left to scroll the page when the map is out of sight, or at its edge.
  const isSideways = event.key === "ArrowLeft" || event.key === "ArrowRight";
  const { top, bottom } = byId("map").getBoundingClientRect();
  const tile = view.tile + move;
  if (!isSideways && (bottom < 0 || top > innerHeight || ipuOf(tile) !== ipuOf(view.tile))) return;
  if (tile < 0 || tile >= data.tiles) return;
  event.preventDefault();
  select(tile);
  byId(`cell-${tile}`)?.scrollIntoView({ block: "nearest" });
});
// Following a link to the present address changes no hash, and must still lead there.
addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#tile-"]');
  if (link?.hash === location.hash) follow(link.hash);
});
addEventListener("hashchange", () => follow(location.hash));
byId("number").oninput = ({ target }) => target.validity.valid && select(target.valueAsNumber, { focus: "number" });
byId("hex")?.addEventListener("change", () => show({}));
show({});
reveal();
follow(location.hash);
