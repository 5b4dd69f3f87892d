// Follows common.js and playback.js in the page. The video comes in pieces, since one string could not hold a long one.

const { people, figures, said, duration_s: length } = JSON.parse($("#facts-json").textContent);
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

function showFigures() {
  const columns = COLUMNS.filter(([key]) => figures.some((own) => own[key] !== null));
  $("#figures thead tr").append(...columns.map(([, title, , hint]) => Object.assign(element("th", title), { title: hint })));
  for (const own of figures) {
    const cells = columns.map(([key, , show]) => element("td", own[key] === null ? "–" : show(own[key])));
    $("#figures tbody").insertRow().append(Object.assign(element("th", own.name), { scope: "row" }), ...cells);
  }
  $("#figures").hidden = figures.length === 0;
}

function equip(next, { name, turns }) {
  next.disabled = turns.length === 0;
  next.ariaLabel = `Next turn of ${name}`;
  next.onclick = () => seek((turns.find(([start]) => start > player.currentTime + 0.05) ?? turns[0])[0]);
}

function takePiece(element) {
  const text = atob(element.textContent), bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  element.remove();
  return new Blob([bytes]);
}

for (const person of people) person.picture &&= `data:image/jpeg;base64,${person.picture}`;
showPeople(people, length, equip);
for (const [name, words] of said ?? []) {
  const item = $("#said").appendChild(makeUtterance(name, words[0][1], words));
  $(".time", item).onclick = () => seek(words[0][1]);
}
$("#words").hidden = !said?.length;
onPlayback((now) => {
  const n = (said ?? []).findLastIndex(([, words]) => words[0][1] <= now + 0.01);
  followWords($("#said").children[n], said?.[n]?.[1], now, true);
});
showFigures();
const pieces = [...document.querySelectorAll("script.video")].map(takePiece);
player.src = URL.createObjectURL(new Blob(pieces, { type: "video/mp4" }));
