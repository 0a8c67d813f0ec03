// The colour of a box. Every fill is light enough for INK, in both themes.

const INK = "#11151b";
const MATCH_FILL = "hsl(312 95% 72%)";

const isDark = () => document.documentElement.classList.contains("dark");

function styleFill({ hsl: [hue, saturation, lightness] }, shade = 0) {
  return isDark()
    ? `hsl(${hue} ${saturation * 0.72}% ${lightness * 0.6 + 17 + shade}%)`
    : `hsl(${hue} ${saturation}% ${lightness + shade}%)`;
}

// Neighbours of one kind differ a little, and a function keeps its shade everywhere.
function shadeOf(frame) {
  return ((Math.imul(frame + 1, 0x9e3779b1) >>> 29) - 3.5) * 0.7;
}

// `share` runs from -1, the largest fall, to 1, the largest rise.
function changeFill(share) {
  const strength = Math.min(Math.abs(share), 1) ** 0.7;
  const lightness = isDark() ? 62 : 89 - 23 * strength;
  return `hsl(${share > 0 ? 6 : 214} ${(isDark() ? 80 : 92) * strength}% ${lightness}%)`;
}

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function swatch(background) {
  const made = element("span", { className: "swatch" });
  made.style.background = background;
  return made;
}

// A bar and its words, such as "optimized 70%, interpreter 30%".
function splitLabel(split, styles) {
  let done = 0;
  const stops = split.map(({ style, share }) => `${styleFill(styles[style])} ${100 * done}% ${100 * (done += share)}%`);
  const words = split.map(({ style, share }) =>
    styles[style].name + (split.length > 1 ? ` ${Math.round(100 * share) || "<1"}%` : ""));
  return element("span", { className: "split" }, swatch(`linear-gradient(to right, ${stops})`), words.join(", "));
}

