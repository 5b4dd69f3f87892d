import { $, clock, duration, write } from "./common.js";
import { element, followWords, makeUtterance, onPlayback, player, seek, showPeople, textOf } from "./playback.js";

const number = Number(new URLSearchParams(location.search).get("recording") ?? 0), dialog = $("dialog");
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const nameOf = (turn) => turn.person ?? "unknown";
let view, chosen, naming, busy = false;

function tell(text, bad = false) {
  write($("#status"), text);
  $("#status").classList.toggle("bad", bad);
  write($("p", dialog), bad ? text : "");
}

async function ask(address, options) {
  const answer = await fetch(`${number}/${address}`, options).catch(() => {
    throw new Error("lookwho review has ended, or does not answer");
  });
  if (!answer.ok) throw new Error(await answer.text());
  return answer;
}

// `then` is the person and time of the turn to choose afterwards. True if the change was saved.
async function change(request, then = chosen && [chosen.person, chosen.start_s]) {
  if (busy) return false;
  busy = true;
  tell("Saving…");
  const undone = view.last;
  try {
    const body = JSON.stringify({ ...request, version: view.version });
    show(await (await ask("view", { method: "POST", body })).json(), then);
    tell(request.do === "undo" ? `Undone: ${undone}` : `Saved: ${view.last}`);
    return true;
  } catch (error) {
    await load(then);
    tell(`Not saved: ${error.message}`, true);
    return false;
  } finally {
    busy = false;
  }
}

const load = (then) => ask("view").then((answer) => answer.json()).then((next) => show(next, then), (error) => tell(error.message, true));

function give(start_s, end_s, old, to) {
  return change({ do: "give", start_s, end_s, old, new: to }, [to, start_s]);
}

// Moving an edge outward gives the person the time between; moving it inward takes that from them.
function moveEdge(edge, seconds) {
  const { person, start_s: start, end_s: end } = chosen, from = chosen[edge];
  if (seconds === from) return;
  if (!(edge === "start_s" ? 0 <= seconds && seconds < end : seconds > start)) {
    choose(chosen);
    return tell("Not saved: a turn must end after it starts", true);
  }
  const grows = edge === "start_s" ? seconds < start : seconds > end;
  const span = { start_s: Math.min(from, seconds), end_s: Math.max(from, seconds) };
  change({ do: "give", ...span, old: grows ? null : person, new: grows ? person : null }, [person, Math.max(start, edge === "start_s" ? seconds : 0)]);
}

function fill(select, options) {
  const before = select.value;
  select.replaceChildren(...options.map(([text, value = text]) => new Option(text, value)));
  if (before && options.some(([text]) => text === before)) select.value = before;
}

const othersThan = (label) => view.people.filter(({ name }) => name !== label).map(({ name }) => [name]);

function choose(turn) {
  chosen?.item.removeAttribute("aria-current");
  chosen = turn;
  $("#editor").disabled = !turn;
  write($("#chosen"), turn ? `${nameOf(turn)}, ${clock(turn.start_s)} to ${clock(turn.end_s)}` : "Choose a turn");
  $("#start").value = turn?.start_s ?? "";
  $("#end").value = turn?.end_s ?? "";
  fill($("#to"), [...othersThan(turn?.person), ["Someone new", ""]]);
  for (const id of ["#start", "#end", "#start-here", "#end-here", "#confirm", "#remove"]) $(id).disabled = !turn?.person;
  turn?.item.setAttribute("aria-current", "true");
}

function turnAt(person, seconds) {
  const there = view.turns.filter((turn) => turn.start_s <= seconds + 0.001 && seconds < turn.end_s);
  return there.find((turn) => turn.person === person) ?? there.at(-1);
}

function list() {
  const wanted = plain($("#search").value.trim());
  const turns = view.turns.filter((turn) => (turn.text ??= plain(`${nameOf(turn)} ${textOf(turn.words)}`)).includes(wanted));
  if ($("#order").value === "doubt") turns.sort((a, b) => a.confidence - b.confidence);
  const items = new DocumentFragment();
  for (const turn of turns) items.append(turn.item);
  $("#said").replaceChildren(items);
  write($("#found"), `${turns.length} of ${view.turns.length}`);
}

function makeTurn(turn) {
  const item = makeUtterance(nameOf(turn), turn.start_s, turn.words);
  write($("small", item), `${Math.round(100 * turn.confidence)}% sure`);
  $("p", item).dataset.length = duration(turn.end_s - turn.start_s);
  item.onclick = ({ target }) => {
    choose(turn);
    seek(Number(target.dataset.start ?? turn.start_s));
  };
  return item;
}

function askName(label) {
  naming = label;
  write($("#naming"), `Who is ${label}?`);
  write($("p", dialog), "");
  $("#name input").value = /^guest-\d+$/.test(label) ? "" : label;
  fill($("#merge select"), othersThan(label));
  $("#merge").hidden = view.people.length < 2;
  dialog.showModal();
}

function show(next, then) {
  view = next;
  const people = view.people.map((person) => ({
    ...person,
    picture: person.seen && `${number}/picture?${new URLSearchParams({ person: person.name })}`,
    turns: view.turns.filter((turn) => turn.person === person.name).map((turn) => [turn.start_s, turn.end_s]),
  }));
  showPeople(people, view.duration_s, (button, { name }) => {
    Object.assign(button, { textContent: "Name", ariaLabel: `Name or merge ${name}`, onclick: () => askName(name) });
  }, (name, seconds) => {
    choose(turnAt(name, seconds));
    chosen?.item.scrollIntoView({ block: "nearest" });
  });
  for (const turn of view.turns) turn.item = makeTurn(turn);
  const scrolled = $("#said").scrollTop;
  list();
  $("#said").scrollTop = scrolled;
  choose(then && turnAt(...then));
  Object.assign($("#undo"), { disabled: !view.last, title: view.last ?? "" });
  $("#unfit ul").replaceChildren(...view.unfit.map((text) => element("li", text)));
  $("#unfit").hidden = view.unfit.length === 0;
}

async function play(address) {
  const note = $("#playing span"), at = player.currentTime;
  $("#convert").hidden = address === "copy";
  write(note, address === "copy" ? "Making a copy that a browser can play…" : "");
  try {
    await ask(address, { headers: { Range: "bytes=0-0" } });
  } catch (error) {
    $("#convert").hidden = true;
    return write(note, error.message);
  }
  write(note, "");
  player.onerror = () => (address === "copy" ? write(note, "This browser cannot play the recording.") : play("copy"));
  player.onloadedmetadata = () => view.has_picture && !player.videoWidth && player.onerror();
  player.src = `${number}/${address}`;
  player.currentTime = at;
}

function rename(name, merge) {
  change({ do: "name", label: naming, name, merge }).then((saved) => saved && dialog.close());
  return false; // the form itself goes nowhere
}

function splitHere() {
  if (chosen.start_s < player.currentTime && player.currentTime < chosen.end_s) give(player.currentTime, chosen.end_s, chosen.person, $("#to").value);
  else tell("Not saved: first play up to the place in the turn where the speaker changes", true);
}

$("#give").onclick = () => give(chosen.start_s, chosen.end_s, chosen.person, $("#to").value);
$("#split").onclick = splitHere;
$("#confirm").onclick = () => give(chosen.start_s, chosen.end_s, chosen.person, chosen.person);
$("#remove").onclick = () => give(chosen.start_s, chosen.end_s, chosen.person, null);
for (const edge of ["start", "end"]) {
  $(`#${edge}`).onchange = ({ target }) => moveEdge(`${edge}_s`, target.valueAsNumber);
  $(`#${edge}-here`).onclick = () => moveEdge(`${edge}_s`, player.currentTime);
}
$("#undo").onclick = () => change({ do: "undo" });
$("#name").onsubmit = () => rename($("#name input").value, false);
$("#merge").onsubmit = () => rename($("#merge select").value, true);
$("#cancel").onclick = () => dialog.close();
$("#search").oninput = $("#order").onchange = list;
$("#convert").onclick = () => play("copy");
$("#recording").onchange = ({ target }) => (location.search = `recording=${target.selectedIndex}`);
onPlayback((now) => {
  const turn = view && turnAt(chosen?.person, now);
  followWords(turn?.item, turn?.words, now, $("#order").value === "time" && !player.paused);
});

await load();
if (view) {
  document.title = `${($("h1").textContent = view.recordings[number])} - lookwho review`;
  fill($("#recording"), view.recordings.map((name) => [name]));
  Object.assign($("#recording"), { selectedIndex: number, hidden: view.recordings.length < 2 });
  player.classList.toggle("sound", !view.has_picture);
  play(view.sound_apart ? "copy" : "source");
}
