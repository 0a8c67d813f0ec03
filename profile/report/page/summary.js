// What stands around the graph: the heading, the legend, the tooltip and the status line.

function showHeading({ now: { info }, base }) {
  const withoutFolder = (command) => command.replace(/^\/\S*\/(?=\S)/, "");
  document.title = `${elided(withoutFolder(info.title), 120)} · Stubscope`;
  byId("title").textContent = withoutFolder(info.title);
  const fact = (text, className = "") => byId("facts").append(element("span", { className }, text));
  fact(counted(info.samples, "sample"));
  if (info.isThinned) fact("estimated", "warning");
  if (info.wall) fact("running and waiting");
  else if (info.unit === "nanoseconds") fact(`${duration(info.weight)} of ${info.event || "processor time"}`);
  else if (info.unit === "events") fact(weightText(info.weight, info));
  else if (info.event) fact(info.event);
  if (info.duration) fact(`${duration(info.duration)} elapsed`);
  if (info.host) fact(`on ${info.host}`);
  if (info.lost) fact(`${NUMBER.format(info.lost)} lost`, "warning");
  for (const fault of ["unnamed", "ambiguous", "incomplete"].filter((name) => info[name])) {
    fact(`${percent(ratio(info[fault], info.weight))} ${fault}`, "warning");
  }
  if (!info.samples) fact("nothing was sampled", "warning");
  const shortTitle = ({ title, clock }) => (clock.length ? title.split(": ")[0] : elided(withoutFolder(title), 30));
  if (base) fact(`against ${shortTitle(base.info)} (${counted(base.info.samples, "sample")})`, "base");

  byId("show-about").textContent = info.notes.length ? counted(info.notes.length, "note") : "About";
  byId("about-title").textContent = info.title;
  const notes = [...info.notes, ...(base ? [`The base is ${base.info.title}`] : [])];
  byId("notes").append(...notes.map((note) => element("li", {}, note)));
}

class Legend {
  constructor(profile, onPick) {
    const present = new Set(profile.styleOf);
    this.entries = profile.styles
      .map((style, index) => ({ style, index, colour: swatch(""), share: element("small", {}) }))
      .filter(({ index }) => index !== profile.threadStyle && present.has(index));
    for (const entry of this.entries) {
      const title = `The share of the graph that ran in ${entry.style.name} code itself. Click to highlight it.`;
      entry.control = button({ onclick: () => onPick(entry.style.name), title }, entry.colour, entry.style.name, entry.share);
      byId("legend").append(entry.control);
    }
  }

  showStyles({ byStyle, whole }, picked) {
    for (const { style, index, colour, share, control } of this.entries) {
      colour.style.background = styleFill(style);
      share.textContent = byStyle[index] ? percent(byStyle[index] / whole) : "";
      setPressed(control, style.name === picked);
    }
  }

  showChange(most) {
    const stops = [-1, -0.5, -0.15, 0, 0.15, 0.5, 1].map((share) => `${changeFill(share)} ${50 + 50 * share}%`);
    byId("change-legend").replaceChildren(
      element("span", {}, `Share against the base: ${points(-most)} `, swatch(`linear-gradient(to right, ${stops})`),
        ` ${points(most)} points`),
      element("span", {}, "Greyish frames are within noise."),
    );
  }
}

function amountText(weight, { whole, info }) {
  return `${percent(ratio(weight, whole))} · ${weightText(weight, info)}`;
}

function changeText({ size, exceedsNoise }) {
  return `${points(size)} points, ${exceedsNoise ? "beyond" : "within"} noise`;
}

function definitions(pairs) {
  return pairs.map(([label, text]) => element("div", {}, element("dt", {}, label), " ", element("dd", {}, text), " "));
}

// Pairs of a label and its text.
function detailsOf(view, node, zoom) {
  const { profile, weights, inverted } = view;
  const { now, base } = profile;
  const { unit, isThinned } = now.info;
  const tally = (unit !== "samples" || isThinned) && !inverted && weights.tally(node.boxes);
  const samples = !tally ? "" : isThinned ? `, estimated from ${NUMBER.format(tally.samples)}` : ` · ${counted(tally.samples, "sample")}`;
  const details = [[inverted && node.depth === 1 ? "Self" : "Total", amountText(node.now, now) + samples]];
  if (!inverted && node.parent) details.push(["Self", amountText(weights.selfOf(node.boxes), now)]);
  if (tally && now.info.wall) details.push(["Waiting", amountText(tally.waiting, now)]);
  if (base) {
    const mark = markOf(profile, node.now, node.base);
    details.push(["Base", amountText(node.base, base)]);
    details.push(["Change", (mark && `${mark} here, `) + changeText(changeOf(profile, node.now, node.base))]);
  }
  if (zoom.parent && node.depth > zoom.depth) details.push(["Of the zoom", percent(node.width / zoom.width)]);
  if (node.parent) details.push(["Kind", splitLabel(view.splitOf(node), profile.styles)]);
  return definitions(details);
}

function showTooltip(view, node, zoom, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !node;
  if (!node) return;
  tooltip.replaceChildren(
    element("code", {}, elided(view.nameOf(node))), element("dl", {}, ...detailsOf(view, node, zoom)));
  const { clientWidth, clientHeight } = document.documentElement;
  const below = event.clientY + 18;
  const top = below + tooltip.offsetHeight > clientHeight ? event.clientY - 12 - tooltip.offsetHeight : below;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 12, clientWidth - tooltip.offsetWidth - 8), 0)}px`;
  tooltip.style.top = `${Math.max(top, 0)}px`;
}

// Of the selected frame, or else of the whole graph.
function showStatus({ view, selected, zoom }) {
  const node = selected ?? zoom;
  const name = view.root.width ? view.nameOf(node) : "No samples are selected.";
  byId("status").replaceChildren(element("code", {}, name), element("dl", {}, ...detailsOf(view, node, zoom)));
  byId("inspect").disabled = view.profile.isThread[node.frame];
}

