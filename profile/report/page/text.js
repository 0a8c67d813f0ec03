// Small helpers, and numbers and names as text. Names reach the page as text nodes only, never as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(properties, ...children) {
  return element("button", { type: "button", ...properties }, ...children);
}

function setPressed(control, on) {
  control.setAttribute("aria-pressed", Boolean(on));
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function largest(values) {
  let most = 0;
  for (let i = 0; i < values.length; i++) if (values[i] > most) most = values[i];
  return most;
}

function ratio(part, whole) {
  return whole > 0 ? part / whole : 0;
}

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

// A map from each key to its items.
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

const NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const SHORT_NUMBER = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });

function counted(count, noun) {
  return `${NUMBER.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function percent(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(100 * share).toFixed(2)}%`;
}

// A difference of two shares, in percentage points.
function points(change) {
  const size = Math.abs(100 * change).toFixed(2);
  return size === "0.00" ? size : `${change > 0 ? "+" : "−"}${size}`;
}

function duration(nanoseconds) {
  const [size, unit] = [[3600e9, "h"], [1e9, "s"], [1e6, "ms"]].find(([least]) => nanoseconds >= least) ?? [1e3, "µs"];
  return nanoseconds ? `${(nanoseconds / size).toFixed(2)} ${unit}` : "0";
}

function seconds(milliseconds) {
  return `${milliseconds / 1000} s`;
}

function bareWeight(weight, info) {
  if (info.unit === "nanoseconds") return duration(weight);
  return (weight < 1e6 ? NUMBER : SHORT_NUMBER).format(weight);
}

function weightText(weight, info) {
  if (info.unit === "samples") return counted(weight, "sample");
  return info.unit === "events" ? `${bareWeight(weight, info)} ${info.event || "events"}` : duration(weight);
}

// At most `room` characters. Packages, namespaces and a leading tag with its mark go first, since the
// end tells names apart.
function shortened(name, room) {
  if (name.length <= room) return name;
  const qualified = name.slice(0, 400).match(/^(?:\w+:[^\w\s:])?[\w$.:/]*/)[0];
  let start = 0;
  for (const separator of qualified.matchAll(/(?:^\w+:[^\w\s:]|::)(?=.)|[./](?=[A-Z])/g)) {
    if (qualified.length - start + (start ? 2 : 1) <= room) break;
    start = separator.index + separator[0].length;
  }
  const rest = (start && room > 8 ? "…" : "") + name.slice(start, start + room + 1);
  return rest.length <= room ? rest : `${rest.slice(0, room - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

// For a line of its own, where the end of a long name tells as much as its start.
function elided(name, room = 240) {
  const characters = name.length > room ? [...name] : [];
  return characters.length > room ? `${characters.slice(0, room / 2).join("")} … ${characters.slice(-room / 2).join("")}` : name;
}

// Calls `make` again only when its arguments change.
function remembered(make) {
  let last, value;
  return (...inputs) => {
    if (!last || inputs.some((input, i) => input !== last[i])) [last, value] = [inputs, make(...inputs)];
    return value;
  };
}

