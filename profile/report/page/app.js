// The page's state, and what the mouse and the keys do to it. The state is all strings, "" for off,
// and is kept in the address.

const profile = new Profile(JSON.parse(byId("profile").textContent));
const graph = new Graph(byId("graph"));
const table = new FunctionTable(profile, { pick: pickFunction, showCallers });
const legend = new Legend(profile, (kind) =>
  update({ kind: state.kind === kind ? "" : kind, search: "", pick: "" }));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const STATE_KEYS = ["zoom", "search", "regex", "kind", "pick", "inverted", "base", "kinds", "theme"];
const NO_HIGHLIGHT = { search: "", kind: "", pick: "" };
let state;

// Calls `make` again only when its arguments change.
function remembered(make) {
  let lastKey, value;
  return (...inputs) => {
    const key = JSON.stringify(inputs);
    if (key !== lastKey) [lastKey, value] = [key, make(...inputs)];
    return value;
  };
}

const views = new Map();
function viewFor(inverted, base) {
  const side = base && profile.baseInfo ? "base" : "now";
  const key = `${side} ${inverted}`;
  if (!views.has(key)) views.set(key, new View(profile, side, inverted));
  return views.get(key);
}

const largestChange = remembered(() => {
  const { now, base } = viewFor(false, "").totals;
  return now.reduce((largest, weight, box) => Math.max(largest, Math.abs(profile.change(weight, base[box]))), 0);
});

// One flag a frame.
function flagFrames(test) {
  const all = profile.frame[0];
  return Uint8Array.from(profile.names, (name, frame) => frame !== all && test(name, frame));
}

const filterFor = remembered((search, regex, kind) => {
  if (kind) return { frames: flagFrames((_, frame) => profile.kinds[profile.kindOf[frame]].name === kind) };
  if (!search) return { frames: null };
  try {
    const pattern = searchPattern(search, regex);
    return { frames: flagFrames((name) => pattern.test(name)) };
  } catch (error) {
    return { frames: null, problem: error.message };
  }
});

const pickFor = remembered((pick) => (pick ? flagFrames((_, frame) => frame === Number(pick)) : null));

function highlighted() {
  return pickFor(state.pick) ?? filterFor(state.search, state.regex, state.kind).frames;
}

function isDark() {
  return state.theme ? state.theme === "dark" : prefersDark.matches;
}

function showsChange() {
  return Boolean(profile.baseInfo) && !state.kinds;
}

function boxStyle() {
  const matches = highlighted();
  const dark = isDark();
  const largest = showsChange() ? largestChange() : 0;
  const marksMatches = !showsChange() && (state.pick || !state.kind);
  const fills = [];
  const fillOf = showsChange()
    ? (node) => changeFill(ratio(profile.change(node.now, node.base), largest), dark)
    : ({ frame }) => (fills[frame] ??= kindFill(profile.kinds[profile.kindOf[frame]], dark, shadeOf(frame)));
  return (node) => ({
    fill: marksMatches && matches?.[node.frame] ? MATCH_FILL : fillOf(node),
    faded: matches && !matches[node.frame],
  });
}

// The share of stacks that hold a match, however many matches each holds.
function matchedText(matches, view, zoom) {
  const through = profile.stacksThrough(matches);
  const weightIn = (node, side) => {
    const weights = side === "base" ? profile.base : profile.self;
    return view.leavesOf(node).reduce((total, leaf) => total + through[leaf] * weights[leaf], 0);
  };
  const shareOfAll = (side) => percent(ratio(weightIn(view.root, side), profile.whole[side]));
  const parts = [`${shareOfAll("now")} matched`];
  if (profile.baseInfo) parts.push(`${shareOfAll("base")} in the base`);
  if (zoom.parent) parts.push(`${percent(weightIn(zoom, view.side) / zoom.width)} of the zoom`);
  return [...parts, counted(sum(matches), "function")].join(" · ");
}

function showControls(view, zoom) {
  const pressed = {
    regex: state.regex, inverted: state.inverted, "base-widths": state.base, "kind-colours": state.kinds, dark: isDark(),
  };
  for (const [id, on] of Object.entries(pressed)) byId(id).setAttribute("aria-pressed", Boolean(on));
  if (byId("search").value !== state.search) byId("search").value = state.search;
  byId("reset").disabled = !zoom.parent;
  const { problem } = filterFor(state.search, state.regex, state.kind);
  byId("matched").textContent = highlighted() ? matchedText(highlighted(), view, zoom) : problem ?? "";
  byId("matched").className = problem ? "warning" : "";

  byId("legend").hidden = showsChange();
  byId("change-legend").hidden = !showsChange();
  if (showsChange()) legend.showChange(largestChange(), isDark());
  else legend.showKinds(view.side, state.kind, isDark());
}

function render() {
  document.documentElement.classList.toggle("dark", isDark());
  const view = viewFor(Boolean(state.inverted), state.base);
  const zoom = view.nodeAt(state.zoom);
  showControls(view, zoom);
  if (zoom !== graph.zoom) graph.selected = zoom.parent || graph.selected ? zoom : null;
  graph.show(view, zoom, boxStyle());
  const { frames } = filterFor(state.search, state.regex, state.kind);
  table.show(view, zoom, frames, state.pick ? Number(state.pick) : null, isDark());
  showStatus(view, graph.selected ?? (zoom.parent && zoom), zoom);
  byId("tooltip").hidden = true;
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  state = Object.fromEntries(STATE_KEYS.map((key) => [key, given.get(key) ?? ""]));
  render();
}

function update(changes) {
  const moves = ["zoom", "inverted"].some((key) => key in changes && changes[key] !== state[key]);
  Object.assign(state, changes);
  render();
  const address = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  try {
    history[moves ? "pushState" : "replaceState"](null, "", address);
  } catch {
    // A page in a sandboxed frame has no address to keep its state in.
  }
}

const toggled = (key) => ({ [key]: state[key] ? "" : "1" });

function zoomTo(node) {
  if (node) update({ zoom: graph.view.placeOf(node) });
}

function pickFunction(frame) {
  update({ pick: state.pick === String(frame) ? "" : String(frame) });
}

function showCallers(frame) {
  const view = viewFor(true, state.base);
  const node = view.childrenOf(view.root).find((leaf) => leaf.frame === frame);
  update({ ...NO_HIGHLIGHT, inverted: "1", zoom: view.placeOf(node) });
  scrollTo(0, 0);
  byId("graph").focus();
}

function zoomToMatch(step) {
  const places = highlighted() ? graph.view.placesOf(highlighted()) : [];
  if (!places.length) return;
  const current = places.indexOf(graph.view.placeOf(graph.zoom));
  update({ zoom: places.at(current < 0 && step < 0 ? -1 : (current + step) % places.length) });
}

function moveSelection(event) {
  graph.select(graph.neighbour(event.key));
  showStatus(graph.view, graph.selected, graph.zoom);
}

const currentNode = () => graph.hovered ?? graph.selected;

const commands = {
  reset: () => update({ zoom: "" }),
  regex: () => update(toggled("regex")),
  inverted: () => update({ ...toggled("inverted"), zoom: "" }),
  "base-widths": () => profile.baseInfo && update(toggled("base")),
  "kind-colours": () => profile.baseInfo && update({ ...toggled("kinds"), kind: "" }),
  dark: () => update({ theme: isDark() ? "light" : "dark" }),
  "show-help": () => byId("help").showModal(),
};

const pageKeys = {
  "/": () => {
    byId("search").focus();
    byId("search").select();
  },
  Escape: () => update(state.search || state.kind || state.pick ? NO_HIGHLIGHT : { zoom: "" }),
  Backspace: () => zoomTo(graph.zoom.parent),
  n: () => zoomToMatch(1),
  N: () => zoomToMatch(-1),
  f: () => currentNode()?.parent && pickFunction(currentNode().frame),
  c: () => currentNode() && navigator.clipboard?.writeText(profile.names[currentNode().frame]),
  i: commands.inverted,
  b: commands["base-widths"],
  k: commands["kind-colours"],
  d: commands.dark,
  "?": commands["show-help"],
};

const graphKeys = {
  ...pageKeys,
  ArrowLeft: moveSelection,
  ArrowRight: moveSelection,
  ArrowUp: moveSelection,
  ArrowDown: moveSelection,
  Enter: () => zoomTo(graph.selected),
};

const searchKeys = {
  Enter: (event) => zoomToMatch(event.shiftKey ? -1 : 1),
  Escape: () => {
    update(NO_HIGHLIGHT);
    byId("graph").focus();
  },
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || byId("help").open) return;
  const keys = { search: searchKeys, graph: graphKeys }[event.target.id] ?? pageKeys;
  if (!Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key](event);
}

function onPointerMove(event) {
  const node = event.type === "pointerleave" ? null : graph.nodeUnder(event);
  graph.hover(node);
  showTooltip(graph.view, node, graph.zoom, event);
}

for (const [id, command] of Object.entries(commands)) byId(id).onclick = command;
byId("base-widths").hidden = byId("kind-colours").hidden = !profile.baseInfo;
byId("search").oninput = (event) => update({ ...NO_HIGHLIGHT, search: event.target.value });
graph.canvas.onclick = (event) => zoomTo(graph.nodeUnder(event));
graph.canvas.onpointermove = graph.canvas.onpointerleave = onPointerMove;
graph.scroller.addEventListener("scroll", () => (byId("tooltip").hidden = true));
addEventListener("keydown", onKey);
addEventListener("popstate", readAddress);
addEventListener("resize", () => graph.resize());
prefersDark.addEventListener("change", render);

showHeading(profile);
readAddress();
// The table can bring a scroll bar, which narrows the graph.
new ResizeObserver(() => graph.resize()).observe(graph.scroller);
byId("graph").focus({ preventScroll: true, focusVisible: false });
