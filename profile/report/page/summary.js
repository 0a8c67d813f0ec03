// What stands around the graph: the heading, the legend, the tooltip and the status line.

function showHeading({ info, baseInfo, whole }) {
  document.title = `${info.title} · Stubscope`;
  byId("title").textContent = info.title;
  const fact = (text, className = "") => byId("facts").append(element("span", { className }, text));
  fact(counted(info.samples, "sample"));
  if (info.unit === "nanoseconds") fact(`${duration(whole.now)} of ${info.event || "processor time"}`);
  else if (info.unit === "events") fact(weightText(whole.now, info));
  else if (info.event) fact(info.event);
  if (info.duration) fact(`${duration(info.duration)} elapsed`);
  if (info.lost) fact(`${NUMBER.format(info.lost)} lost`, "warning");
  for (const fault of ["unnamed", "ambiguous", "incomplete"].filter((name) => info[name])) {
    fact(`${percent(ratio(info[fault], info.samples))} ${fault}`, "warning");
  }
  if (!info.samples) fact("nothing was sampled", "warning");
  if (baseInfo) fact(`compared with ${baseInfo.title} (${counted(baseInfo.samples, "sample")})`);

  const notes = byId("notes");
  notes.hidden = !info.notes.length;
  notes.firstChild.textContent = counted(info.notes.length, "note");
  notes.lastChild.append(...info.notes.map((note) => element("li", {}, note)));
}

class Legend {
  constructor(profile, onPick) {
    this.profile = profile;
    const present = new Set(profile.kindOf);
    const onlyIfPresent = ["unnamed", "ambiguous", "incomplete"];
    this.entries = profile.kinds
      .map((kind, index) => ({ kind, index, colour: swatch(""), share: element("small", {}) }))
      .filter(({ kind, index }) =>
        index !== profile.threadKind && (present.has(index) || !onlyIfPresent.includes(kind.name)));
    for (const entry of this.entries) {
      entry.button = element("button", {
        onclick: () => onPick(entry.kind.name),
        disabled: !present.has(entry.index),
        title: `The share that ran in ${entry.kind.name} code itself. Click to show only that kind.`,
      }, entry.colour, entry.kind.name, entry.share);
      byId("legend").append(entry.button);
    }
  }

  showKinds(side, pickedKind, dark) {
    const { profile } = this;
    const weights = side === "base" ? profile.base : profile.self;
    const self = new Float64Array(profile.kinds.length);
    for (let box = 1; box < profile.count; box++) self[profile.kindOf[profile.frame[box]]] += weights[box];
    for (const { kind, index, colour, share, button } of this.entries) {
      colour.style.background = kindFill(kind, dark);
      share.textContent = button.disabled ? "" : percent(ratio(self[index], profile.whole[side]));
      button.setAttribute("aria-pressed", kind.name === pickedKind);
    }
  }

  showChange(largest, dark) {
    const stops = [-1, -0.5, -0.15, 0, 0.15, 0.5, 1].map((share) => `${changeFill(share, dark)} ${50 + 50 * share}%`);
    byId("change-legend").replaceChildren(
      `Share against the base: ${points(-largest)}`,
      swatch(`linear-gradient(to right, ${stops})`),
      `${points(largest)} points`,
    );
  }
}

// Pairs of a label and its text.
function detailsOf(view, node, zoom) {
  const { profile } = view;
  const { info, baseInfo, whole } = profile;
  const amount = (weight, side) =>
    `${percent(ratio(weight, whole[side]))} · ${weightText(weight, side === "now" ? info : baseInfo)}`;
  const samples = info.unit === "samples" ? "" : ` · ${counted(node.samples, "sample")}`;
  const isLeaf = view.inverted && node.depth === 1;
  const details = [[isLeaf ? "Self" : "Total", amount(node.now, "now") + samples]];
  if (!view.inverted && node.parent) details.push(["Self", amount(profile.self[node.from], "now")]);
  if (baseInfo) {
    details.push(["Base", amount(node.base, "base")]);
    details.push(["Change", `${points(profile.change(node.now, node.base))} points`]);
  }
  if (zoom.parent && node.depth > zoom.depth) details.push(["Of the zoom", percent(node.width / zoom.width)]);
  if (node.parent) details.push(["Kind", profile.kinds[profile.kindOf[node.frame]].name]);
  return details;
}

function showTooltip(view, node, zoom, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !node;
  if (!node) return;
  const rows = detailsOf(view, node, zoom)
    .flatMap(([label, text]) => [element("dt", {}, label), element("dd", {}, text)]);
  tooltip.replaceChildren(element("code", {}, view.profile.names[node.frame]), element("dl", {}, ...rows));
  const { clientWidth, clientHeight } = document.documentElement;
  const below = event.clientY + 18;
  const top = below + tooltip.offsetHeight > clientHeight ? event.clientY - 12 - tooltip.offsetHeight : below;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 12, clientWidth - tooltip.offsetWidth - 8), 0)}px`;
  tooltip.style.top = `${Math.max(top, 0)}px`;
}

function showStatus(view, node, zoom) {
  if (!node) {
    byId("status").replaceChildren(element("span", {}, "Click a frame to zoom, or use the arrow keys and Enter."));
    return;
  }
  const details = detailsOf(view, node, zoom).map(([label, text]) => `${label} ${text}`);
  byId("status").replaceChildren(
    element("code", {}, view.profile.names[node.frame]),
    element("span", {}, details.join("\u2003")),
  );
}

