// What the report and the review page have in common: a player, with lanes and words that follow it.
import { $, clock, colourOf, drawLane, duration, fromTemplate, write } from "./common.js";

const JUMPS_S = { ArrowLeft: -5, ArrowRight: 5 }, SLIDER_JUMPS_S = { ArrowDown: -5, ArrowUp: 5 };
const slider = $("#seek"), followers = [];
const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;
const spaced = ([word, , , joined], at) => (joined || !at ? word : ` ${word}`);
let lanes = [], lanesLength = 1, spoken;

export const player = $("#player");
export const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
export const textOf = (words) => words.map(spaced).join("");
export const onPlayback = (follower) => followers.push(follower);

export function seek(seconds) {
  player.currentTime = seconds;
  follow();
}

function follow() {
  const now = player.currentTime;
  slider.value = now;
  $("#people").style.setProperty("--played", Math.min(now / lanesLength, 1));
  for (const [row, turns] of lanes) row.classList.toggle("speaking", turns.some(([start, end]) => start <= now && now < end));
  for (const follower of followers) follower(now);
}

// Only the item that is being spoken has an element for each word, so an hour's words stay light.
export function followWords(item, words, now, scrolling) {
  const list = $("#said");
  if (item !== spoken?.item) {
    if (spoken) $("p", spoken.item).textContent = textOf(spoken.words);
    spoken = item && { item, words };
    if (!item) return;
    $("p", item).replaceChildren(...words.map((word, at) => element("span", spaced(word, at))));
    if (scrolling && item.isConnected && !list.matches(":hover")) list.scrollTop = item.offsetTop - list.clientHeight / 3;
  }
  words?.forEach(([, start, end], at) => {
    const span = $("p", item).children[at];
    span.dataset.start = start;
    span.classList.toggle("now", start <= now + 0.01 && now < end);
  });
}

export function makeUtterance(name, start, words) {
  const item = fromTemplate("#utterance");
  item.style.setProperty("--person", colourOf(name));
  write($(".time", item), clock(start));
  write($(".speaker", item), name);
  write($("p", item), textOf(words));
  return item;
}

// `equip` gives each person's button its job. `picked` hears of a click on their lane.
export function showPeople(people, length, equip, picked) {
  const most = Math.max(...people.map((person) => person.talk_s), 1);
  const total = people.reduce((sum, person) => sum + person.talk_s, 0);
  lanesLength = slider.max = length;
  lanes = people.map((person) => {
    const { name, picture, talk_s: seconds, turns } = person, row = fromTemplate("#person"), track = $(".track", row);
    row.style.setProperty("--person", colourOf(name));
    $(".name", row).textContent = $(".name", row).title = name;
    const image = $("img", row), initial = $(".initial", row);
    write(initial, name.match(/^guest-(\d+)$/)?.[1] ?? [...name][0]);
    (picture ? initial : image).remove();
    if (picture) Object.assign(image, { src: picture, onerror: () => image.replaceWith(initial) });
    const share = `${count(turns.length, "turn", "turns")}, ${Math.round((100 * seconds) / total)}%`;
    write($("small", row), seconds ? share : "silent");
    write($(".number", row), duration(seconds));
    $(".bar", row).style.setProperty("--share", seconds / most);
    drawLane($(".lane", row), turns, 0, length);
    track.onclick = ({ clientX }) => {
      const { left, width } = track.getBoundingClientRect(), at = ((clientX - left) / width) * length;
      picked?.(name, at);
      seek(at);
    };
    equip($("button", row), person);
    return [row, turns];
  });
  $("#people").replaceChildren(...lanes.map(([row]) => row));
  $("#nobody").hidden = people.length > 0;
  write($("#facts"), `${clock(length)} long, ${count(people.length, "person", "people")}, ${duration(total)} of talk`);
  const marks = [0, 0.25, 0.5, 0.75, 1].map((share) => (length < 20 ? duration : clock)(share * length));
  $(".axis").replaceChildren(...marks.map((mark) => element("span", mark)));
}

// The slider's step suits a paused recording, but playback would overtake it. A turn may start between steps.
function jump(event) {
  const seconds = JUMPS_S[event.key] ?? (event.target === slider && SLIDER_JUMPS_S[event.key]);
  const elsewhere = event.target !== slider && (player.paused || event.target.matches("input, select"));
  if (!seconds || elsewhere || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  event.stopPropagation();
  seek(Math.max(player.currentTime + (player.paused ? Math.sign(seconds) * slider.step : seconds), 0));
}

slider.oninput = () => seek(slider.valueAsNumber);
document.addEventListener("keydown", jump, { capture: true });
player.ontimeupdate = follow;
