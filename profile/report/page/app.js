// The page's state, and what the mouse and the keys do to it. The state is all strings, "" for off,
// and is kept in the address. The theme is read from there only once, so that Back leaves it alone.

const STATE_KEYS = [
  "from", "to", "span", "process", "threads", "role", "activity", "pools",
  "zoom", "inverted", "callers", "base", "kinds", "search", "regex", "kind", "pick", "tab", "wide", "theme",
];
const NO_HIGHLIGHT = { search: "", kind: "", pick: "" };
const NO_ZOOM = { zoom: "", callers: "" };
const NO_FILTER = { from: "", to: "", span: "", process: "", threads: "", role: "", activity: "" };
const MANY_THREADS = 8;
const MOST_MATCHES = 100;

const { profile, listings } = await readData(byId("profile").textContent)
  .then((data) => ({ profile: new Profile(data), listings: data.listings }))
  .catch((error) => {
    byId("loading").textContent = `This report cannot be read (${error}). If it is too large, make one with --from and --to.`;
    throw error;
  });
byId("profile").remove();
byId("loading").remove();

const graph = new Graph(byId("graph"));
const strip = new Strip(profile, update);
const table = new FunctionTable(profile, pickFunction);
const functionView = new FunctionView(profile, listings, pickFunction);
const search = new Search(profile.names, render);
const legend = new Legend(profile, (kind) => update({ ...NO_HIGHLIGHT, kind: state.kind === kind ? "" : kind }));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let state;
let selection;
let isTyping = false;

// In milliseconds, from two texts in seconds.
function rangeOf(from, to) {
  const time = (text, otherwise) => (text && Number.isFinite(Number(text)) ? Math.round(1000 * text) : otherwise);
  return [time(from, 0), time(to, Infinity)];
}

// What the strip shows.
function span() {
  const [from, to] = rangeOf(...state.span.split("-"));
  const [first, last] = [from, to].map((time) => clamp(time, 0, profile.duration));
  return first < last ? [first, last] : [0, profile.duration];
}

const isPooled = () => (state.pools ? state.pools === "1" : strip.threadCount > MANY_THREADS);
const showsChange = () => Boolean(profile.base) && !state.kinds;
const isAnySet = (keys) => Object.keys(keys).some((key) => state[key]);

const select = remembered(() => new Selection(profile, ...rangeOf(state.from, state.to), strip.filter(state)));
const branchFor = remembered((pooled) => Branch.root(profile, pooled));
const viewFor = remembered((weights, side, pooled) => new PlainView(weights, side, branchFor(pooled)));
const largestChange = remembered((view) => view.largestChange());
const through = (node) => (node.parent ? `stacks through ${elided(profile.names[node.frame])}` : "");

// The inverted view has the stacks of the plain view's zoom, and a zoom of its own.
const invertedFor = remembered((view, zoom) =>
  new InvertedView(view.weightsOf(zoom), view.side, view.frameOf, `all ${through(zoom)}`.trim()));

// What the legend, the table and the function's view are about.
const scopeFor = remembered((view, zoom) => view.weightsOf(zoom));
const holdingFor = remembered((weights, matches) => weights.holding(matches));

// Each gives a flag for each variant, or null.
const flagVariants = (test) => Uint8Array.from(profile.frameOf, (frame, variant) => variant > 0 && test(frame, variant));
const filterFor = remembered((frames, kind) => {
  if (kind) return flagVariants((_, variant) => profile.styles[profile.styleOf[variant]].name === kind);
  return frames ? flagVariants((frame) => frames[frame] || frames[profile.poolFrames.get(frame)]) : null;
});
const pickFor = remembered((pick) => (pick === null ? null : flagVariants((frame) => frame === pick)));

const picked = () => (state.pick && profile.isThread[state.pick] === 0 ? Number(state.pick) : null);
const found = () => search.find(state.search, Boolean(state.regex));
const filter = () => filterFor(found().frames, state.kind);
const highlighted = () => pickFor(picked()) ?? filter();

function looksFor(view) {
  const { styles } = profile;
  const matches = highlighted();
  const marksMatches = !showsChange() && (state.pick || !state.kind);
  const colouredByChange = (node) => {
    const { size, exceedsNoise } = changeOf(profile, node.now, node.base);
    const strength = ratio(Math.abs(size), largestChange(view));
    const mark = markOf(profile, node.now, node.base);
    return { fill: changeFill(Math.sign(size) * (exceedsNoise ? Math.max(strength, 0.3) : 0.08 * strength)), mark: mark && `${mark}: ` };
  };
  const colouredByStyle = (node) => {
    const split = view.splitOf(node);
    const bands = split.length > 1 ? split.map(({ style, share }) => ({ fill: styleFill(styles[style], -14), share })) : [];
    return { fill: styleFill(styles[split[0].style], shadeOf(node.frame)), bands };
  };
  // Matches are often slivers, or out of sight, so their callers show the way.
  const matchedShare = (node) => ratio(view.widthBy(holdingFor(selection, matches), node), node.width);
  const looks = new Map();
  return (node) => {
    if (looks.has(node)) return looks.get(node);
    const isMatch = matches && node.parent && view.isMatch(node, matches);
    const look = isMatch && marksMatches ? { fill: MATCH_FILL } : (showsChange() ? colouredByChange : colouredByStyle)(node);
    look.faded = matches && !isMatch;
    if (look.faded) look.bands = view.inverted ? [] : [{ fill: MATCH_FILL, share: matchedShare(node) }];
    looks.set(node, look);
    return look;
  };
}

// The share of stacks that hold a match, however many matches each holds.
function matchedText(matches, view, zoom, scope) {
  const inScope = () => sum(scope.boxesOf(profile[view.side], matches, true).map((box) => scope.total(box)));
  const ofGraph = () => percent(ratio(inScope(), zoom.width));
  if (state.kind && !state.pick) {
    const self = scope.summaries[view.side].byStyle[profile.styles.findIndex((style) => style.name === state.kind)] ?? 0;
    return `${percent(ratio(self, zoom.width))} ran in ${state.kind} code itself · ${ofGraph()} with its callees`;
  }
  const shareOfAll = (side) => percent(ratio(holdingFor(selection, matches).total(side.root), side.whole));
  const parts = [`${shareOfAll(profile.now)} matched`];
  if (profile.base) parts.push(`${shareOfAll(profile.base)} in the base`);
  if (scope !== selection) parts.push(`${ofGraph()} of the zoom`);
  return parts.join(" · ");
}

function showControls(view, zoom, scope) {
  const pressed = {
    regex: state.regex, inverted: state.inverted, "base-widths": state.base, "kind-colours": state.kinds,
    "show-panel": !state.wide, dark: isDark(),
  };
  for (const [id, on] of Object.entries(pressed)) setPressed(byId(id), on);
  if (byId("search").value !== state.search) byId("search").value = state.search;
  byId("reset").disabled = scope === selection;
  byId("clear").disabled = !isAnySet(NO_FILTER);
  byId("matched").textContent = highlighted() ? matchedText(highlighted(), view, zoom, scope) : found().message ?? "";
  byId("matched").className = found().isProblem ? "warning" : "";

  byId("legend").hidden = showsChange();
  byId("change-legend").hidden = !showsChange();
  if (showsChange()) legend.showChange(largestChange(view));
  else legend.showStyles(scope.summaries[view.side], state.kind);
}

const showFunction = remembered((frame, scope) => functionView.show(frame, pickFor(frame), scope, selection, span(), state.tab));

function showPanel(zoom, scope) {
  const within = zoom.parent ? `in ${through(zoom)}` : "";
  byId("function-scope").textContent = within;
  if (picked() !== null) return showFunction(picked(), scope, state.tab, state.span, isDark(), byId("panel").clientWidth);
  table.show(scope.summaries, filter());
  byId("scope").textContent = `${NUMBER.format(table.frames.length)}${filter() ? " matching" : ""} ${within}`.trim();
}

function render() {
  const { from, to, process, threads, role, activity } = state;
  document.documentElement.classList.toggle("dark", state.theme ? state.theme === "dark" : prefersDark.matches);
  byId("panel").hidden = Boolean(state.wide);
  byId("function").hidden = picked() === null;
  byId("functions").hidden = picked() !== null;
  strip.arrange(isPooled(), process);
  selection = select(from, to, process, threads, role, activity, threads && isPooled());
  const plain = viewFor(selection, state.base && profile.base ? "base" : "now", isPooled());
  const plainZoom = plain.nodeAt(state.zoom);
  const view = state.inverted ? invertedFor(plain, plainZoom) : plain;
  const zoom = state.inverted ? view.nodeAt(state.callers) : plainZoom;
  const scope = scopeFor(view, zoom);
  strip.show(state, rangeOf(from, to), span());
  showControls(view, zoom, scope);
  if (!state.wide) showPanel(zoom.parent ? zoom : plainZoom, scope);
  graph.show(view, zoom, scope.summaries[view.side].reach, looksFor(view));
  showStatus(graph);
  byId("tooltip").hidden = true;
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (state) given.set("theme", state.theme);
  state = Object.fromEntries(STATE_KEYS.map((key) => [key, given.get(key) ?? ""]));
  update({});
}

// Each change is a step for Back, but all the letters of one search are one.
function update(changes, isTyped = false) {
  const isStep = Object.keys(changes).some((key) => key !== "theme" && changes[key] !== state[key]) && !(isTyped && isTyping);
  isTyping = isTyped;
  Object.assign(state, changes);
  render();
  const address = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", address);
  } catch {
    // A page in a sandboxed frame has no address to keep its state in.
  }
}

const toggled = (key) => ({ [key]: state[key] ? "" : "1" });

function zoomTo(node) {
  if (node) update({ [state.inverted ? "callers" : "zoom"]: graph.view.placeOf(node) });
}

function selectNode(node, scrolls = true) {
  graph.select(node, scrolls);
  showStatus(graph);
}

function matchesIn(node, most) {
  return highlighted() ? graph.view.matchesIn(node, highlighted(), most, holdingFor(selection, highlighted())) : [];
}

// Shows the function's view, and its widest frame in the graph, unless all are slivers.
function pickFunction(frame) {
  update({ pick: String(frame), wide: "" });
  const isSelected = graph.selected?.frame === frame;
  const [node] = isSelected ? [graph.selected] : matchesIn(graph.zoom, 1);
  if (node) selectNode(node, node.width > WIDE_SHARE * graph.zoom.width);
  byId("panel").scrollTop = 0;
  byId("function-name").focus({ preventScroll: true });
  byId(isSelected ? "panel" : "flames").scrollIntoView();
}

function closeFunction() {
  update({ pick: "" });
  byId("graph").focus({ preventScroll: true });
}

const matchesFor = remembered((view) => matchesIn(view.root, MOST_MATCHES));

function zoomToMatch(step) {
  const nodes = matchesFor(graph.view, highlighted());
  const current = nodes.indexOf(graph.zoom);
  zoomTo(nodes.at(current < 0 && step < 0 ? -1 : (current + step) % nodes.length));
}

const commands = {
  reset: () => update(NO_ZOOM),
  regex: () => update(toggled("regex")),
  inverted: () => update({ ...toggled("inverted"), callers: "" }),
  "base-widths": () => profile.base && update(toggled("base")),
  "kind-colours": () => profile.base && update({ ...toggled("kinds"), kind: "" }),
  "show-panel": () => update(toggled("wide")),
  pools: () => update({ pools: isPooled() ? "0" : "1", threads: "" }),
  magnify: () => update({ span: state.span ? "" : `${state.from}-${state.to}` }),
  clear: () => update(NO_FILTER),
  inspect: () => graph.selected && !profile.isThread[graph.selected.frame] && pickFunction(graph.selected.frame),
  "close-function": closeFunction,
  dark: () => update({ theme: isDark() ? "light" : "dark" }),
  "show-help": () => byId("help").showModal(),
  "show-about": () => byId("about").showModal(),
};

const pageKeys = {
  "/": () => {
    byId("search").focus();
    byId("search").select();
  },
  Escape: () => {
    if (state.pick) closeFunction();
    else update([NO_HIGHLIGHT, { callers: "" }, NO_ZOOM].find(isAnySet) ?? NO_FILTER);
  },
  Backspace: () => zoomTo(graph.zoom.parent),
  n: () => zoomToMatch(1),
  N: () => zoomToMatch(-1),
  f: commands.inspect,
  c: () => graph.selected && navigator.clipboard?.writeText(profile.names[graph.selected.frame]),
  i: commands.inverted,
  t: commands["show-panel"],
  b: commands["base-widths"],
  k: commands["kind-colours"],
  d: commands.dark,
  "?": commands["show-help"],
};

const moveSelection = (event) => selectNode(graph.neighbour(event.key));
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
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  const keys = { search: searchKeys, graph: graphKeys }[event.target.id] ?? (event.target.matches("input, select") ? {} : pageKeys);
  if (!Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key](event);
}

function onPointerMove(event) {
  const node = event.type === "pointerleave" || event.pointerType === "touch" ? null : graph.nodeUnder(event);
  graph.hover(node);
  showTooltip(graph.view, node, graph.zoom, event);
}

for (const [id, command] of Object.entries(commands)) byId(id).onclick = command;
for (const control of byId("tabs").children) control.onclick = () => update({ tab: control.value });
byId("base-widths").hidden = byId("kind-colours").hidden = !profile.base;
byId("search").oninput = (event) => update({ ...NO_HIGHLIGHT, search: event.target.value }, true);
// The second click of a double one would land on whatever the first has moved there.
graph.canvas.onclick = (event) => event.detail < 2 && zoomTo(graph.nodeUnder(event));
graph.canvas.onpointermove = graph.canvas.onpointerleave = onPointerMove;
graph.scroller.addEventListener("scroll", () => (byId("tooltip").hidden = true));
addEventListener("keydown", onKey);
addEventListener("popstate", readAddress);
addEventListener("resize", render);
prefersDark.addEventListener("change", render);

showHeading(profile);
document.querySelector("main").hidden = false;
readAddress();
// Text around the graph can wrap, and a scroll bar can come.
new ResizeObserver(() => {
  graph.resize();
  strip.draw();
}).observe(graph.scroller);
byId("graph").focus({ preventScroll: true, focusVisible: false });
document.body.classList.add("ready");
