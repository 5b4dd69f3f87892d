// What the dashboard and the report have in common. Names reach a page only through `textContent`.

export const COLOURS = ["#3fb6f2", "#f5a142", "#45c98a", "#f277b0", "#a992fa", "#d9c334", "#37c9c9", "#f57c69"];

const colours = new Map();

export function colourOf(person) {
  if (!colours.has(person)) {
    const uses = COLOURS.map((colour) => [...colours.values()].filter((given) => given === colour).length);
    colours.set(person, COLOURS[uses.indexOf(Math.min(...uses))]);
  }
  return colours.get(person);
}

export const $ = (selector, within = document) => within.querySelector(selector);

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function clock(seconds) {
  const whole = Math.floor(seconds), two = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
}

export const duration = (seconds) => (seconds < 60 ? `${seconds.toFixed(1)} s` : clock(seconds));

// A lane is an SVG one unit high and one wide, which shows `span` seconds from `from`.
export function drawLane(lane, turns, from, span) {
  const at = (seconds) => ((seconds - from) / span).toFixed(6);
  $("path", lane).setAttribute("d", turns.map(([start, end]) => `M${at(start)} 0H${at(end)}V1H${at(start)}z`).join(""));
}
