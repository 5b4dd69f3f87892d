// Follows common.js in the page. The video comes in pieces, since one string could not hold a long one.

const { people, figures, said, duration_s: length } = JSON.parse($("#facts-json").textContent);
const video = $("#player"), slider = $("#seek");
const JUMPS_S = { ArrowLeft: -5, ArrowRight: 5 }, SLIDER_JUMPS_S = { ArrowDown: -5, ArrowUp: 5 };
const most = Math.max(...people.map((person) => person.talk_s), 1);
const total = people.reduce((sum, person) => sum + person.talk_s, 0);
const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const spaced = ([word, , , joined], at) => (joined || !at ? word : ` ${word}`);
const COLUMNS = [
  ["median_turn_s", "Median turn", duration, "The median length of their turns"],
  ["longest_turn_s", "Longest", duration, "Their longest turn"],
  ["median_gap_s", "Median gap", duration, "The silence before they take the floor"],
  ["overlap_s", "Overlap", duration, "How long they talk at the same time as someone else"],
  ["interruptions", "Interrupts", String, "How often they take the floor half a second or more early"],
  ["interrupted", "Interrupted", String, "How often someone does that to them"],
  ["words", "Words", String, "The words given to them"],
  ["words_per_min", "A minute", Math.round, "Words for each minute of their turns"],
  ["follows", "Follows", (all) => all.map(([name, times]) => `\u2068${name}\u2069 (${times})`).join(", ") || "–", "From whom they take the floor, and how often"],
];
let playing = -1;

function seek(seconds) {
  video.currentTime = seconds;
  follow();
}

function follow() {
  const now = video.currentTime;
  slider.value = now;
  $("#people").style.setProperty("--played", Math.min(now / length, 1));
  people.forEach(({ turns }, n) => {
    rows[n].classList.toggle("speaking", turns.some(([start, end]) => start <= now && now < end));
  });
  followWords(now);
}

// Only the utterance that is playing has an element for each word, so that an hour's page stays light.
function followWords(now) {
  const n = (said ?? []).findLastIndex(([, words]) => words[0][1] <= now + 0.01), list = $("#said");
  if (n !== playing) {
    if (playing >= 0) $("p", list.children[playing]).textContent = said[playing][1].map(spaced).join("");
    playing = n;
    if (n < 0) return;
    $("p", list.children[n]).replaceChildren(...said[n][1].map((word, at) => element("span", spaced(word, at))));
    if (!list.matches(":hover")) list.scrollTop = list.children[n].offsetTop - list.clientHeight / 3;
  }
  said?.[n]?.[1].forEach(([, start, end], at) => {
    $("p", list.children[n]).children[at].classList.toggle("now", start <= now + 0.01 && now < end);
  });
}

function makeUtterance([name, words]) {
  const item = fromTemplate("#utterance"), start = words[0][1];
  item.style.setProperty("--person", colourOf(name));
  write($(".time", item), clock(start));
  write($(".speaker", item), name);
  write($("p", item), words.map(spaced).join(""));
  $(".time", item).onclick = () => seek(start);
  return item;
}

function showFigures() {
  const columns = COLUMNS.filter(([key]) => figures.some((own) => own[key] !== null));
  $("#figures thead tr").append(...columns.map(([, title, , hint]) => Object.assign(element("th", title), { title: hint })));
  for (const own of figures) {
    const cells = columns.map(([key, , show]) => element("td", own[key] === null ? "–" : show(own[key])));
    $("#figures tbody").insertRow().append(Object.assign(element("th", own.name), { scope: "row" }), ...cells);
  }
  $("#figures").hidden = figures.length === 0;
}

function makeRow({ name, picture, talk_s: seconds, turns }) {
  const row = fromTemplate("#person"), track = $(".track", row), next = $("button", row);
  row.style.setProperty("--person", colourOf(name));
  $(".name", row).textContent = $(".name", row).title = name;
  if (picture) $("img", row).src = `data:image/jpeg;base64,${picture}`;
  write($(".initial", row), name.match(/^guest-(\d+)$/)?.[1] ?? [...name][0]);
  $(picture ? ".initial" : "img", row).remove();
  const share = `${count(turns.length, "turn", "turns")}, ${Math.round((100 * seconds) / total)}%`;
  write($("small", row), seconds ? share : "silent");
  write($(".number", row), duration(seconds));
  $(".bar", row).style.setProperty("--share", seconds / most);
  drawLane($(".lane", row), turns, 0, length);
  track.onclick = ({ clientX }) => {
    const { left, width } = track.getBoundingClientRect();
    seek(((clientX - left) / width) * length);
  };
  next.disabled = turns.length === 0;
  next.ariaLabel = `Next turn of ${name}`;
  next.onclick = () => seek((turns.find(([start]) => start > video.currentTime + 0.05) ?? turns[0])[0]);
  return row;
}

// The slider's own step suits a paused recording, but playback would overtake it.
function jump(event) {
  const seconds = JUMPS_S[event.key] ?? (event.target === slider && SLIDER_JUMPS_S[event.key]);
  if (!seconds || video.paused || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  event.stopPropagation();
  seek(Math.max(video.currentTime + seconds, 0));
}

function takePiece(element) {
  const text = atob(element.textContent), bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  element.remove();
  return new Blob([bytes]);
}

const rows = people.map(makeRow);
$("#people").append(...rows);
for (const utterance of said ?? []) $("#said").append(makeUtterance(utterance));
$("#words").hidden = !said?.length;
showFigures();
$("#nobody").hidden = people.length > 0;
write($("#facts"), `${clock(length)} long, ${count(people.length, "person", "people")}, ${duration(total)} of talk`);
for (const share of [0, 0.25, 0.5, 0.75, 1]) {
  const label = length < 20 ? duration(share * length) : clock(share * length);
  $(".axis").append(element("span", label));
}
slider.max = length;
slider.oninput = () => seek(slider.valueAsNumber);
document.addEventListener("keydown", jump, { capture: true });
video.ontimeupdate = follow;
const pieces = [...document.querySelectorAll("script.video")].map(takePiece);
video.src = URL.createObjectURL(new Blob(pieces, { type: "video/mp4" }));
