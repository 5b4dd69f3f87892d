// The dialog in which someone is named, renamed or forgotten.

import { $, colours, write } from "./common.js";
import { notify, order } from "./orders.js";

const dialog = $("#dialog"), field = $("#name");
let state, asked;

export const isGuest = (person) => /^guest-\d+$/.test(person);

export const askName = (person) => ask(isGuest(person) ? "name" : "rename", person);

export const askForget = (person) => ask("forget", person);

export function inherit(old, heir) {
  if (colours.has(old) && !colours.has(heir)) colours.set(heir, colours.get(old));
}

export function followNames(latest) {
  state = latest;
  for (const [old, heir] of state.aliases) inherit(old, heir);
  if (dialog.open) write($("#explanation"), explanation());
}

function ask(action, person) {
  const verb = { name: "Name", rename: "Rename", forget: "Forget" }[action];
  asked = { do: action, person };
  field.hidden = field.disabled = action === "forget";
  field.value = action === "rename" ? person : "";
  write($("#question"), `${verb} ${person}`);
  write($("#explanation"), explanation());
  write($("#confirm"), verb);
  write($("#error"), "");
  dialog.showModal();
  field.select();
}

function explanation() {
  const stored = state.has_gallery && !isGuest(asked.person);
  if (asked.do === "forget") {
    return stored ? "This erases their face and voice from the gallery, and cannot be undone."
      : "This erases what the run has learned of them.";
  }
  if (!state.has_gallery) return "This run has no gallery, so the name lasts until it ends.";
  if (stored) return "The name changes in the gallery too.";
  const [, portraits, speech] = state.guests.find(([guest]) => guest === asked.person) ?? [, 0, 0];
  const voice = speech >= 2 ? "" : " To know their voice too, let them speak alone first.";
  return `This stores their face and voice, so ask them first. So far: ${portraits} pictures and `
    + `${speech.toFixed(1)} s of speech.${voice}`;
}

function outcome(sent, answer) {
  if (sent.do === "forget") return `${sent.person} is forgotten.`;
  if (sent.do === "rename" || !state.has_gallery) return `${sent.person} is now ${answer.name ?? sent.name}.`;
  const cues = answer.faces && answer.speech_s ? "face and voice" : answer.faces ? "face alone" : "voice alone";
  return `${answer.name} is enrolled by ${cues}.`;
}

$("#cancel").onclick = () => dialog.close();

$("form", dialog).onsubmit = async (submission) => {
  submission.preventDefault();
  const about = asked, sent = field.hidden ? asked : { ...asked, name: field.value };
  $("#confirm").disabled = true;
  dialog.ariaBusy = true;
  write($("#error"), "");
  try {
    const answer = await order(sent);
    if (sent.name) inherit(sent.person, answer.name ?? sent.name);
    if (about === asked) dialog.close();
    notify(outcome(sent, answer));
  } catch ({ message }) {
    if (dialog.open && about === asked) write($("#error"), message);
    else notify(message);
  }
  $("#confirm").disabled = false;
  dialog.ariaBusy = false;
};
