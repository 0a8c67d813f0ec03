// The colour of a box. Every fill is light enough for INK, in both themes.

const INK = "#11151b";
const MATCH_FILL = "hsl(312 95% 72%)";

function kindFill(kind, dark, shade = 0) {
  const [hue, saturation, lightness] = kind.hsl;
  return dark
    ? `hsl(${hue} ${saturation * 0.72}% ${lightness * 0.6 + 17 + shade}%)`
    : `hsl(${hue} ${saturation}% ${lightness + shade}%)`;
}

// Neighbours of one kind differ a little, and a function keeps its shade everywhere.
function shadeOf(frame) {
  return (Math.imul(frame + 1, 0x9e3779b1) >>> 29) - 3.5;
}

// `share` runs from -1, the largest fall, to 1, the largest rise.
function changeFill(share, dark) {
  const strength = Math.min(Math.abs(share), 1) ** 0.7;
  const lightness = dark ? 62 : 89 - 23 * strength;
  return `hsl(${share > 0 ? 6 : 214} ${(dark ? 80 : 92) * strength}% ${lightness}%)`;
}

function swatch(background) {
  const made = element("span", { className: "swatch" });
  made.style.background = background;
  return made;
}

