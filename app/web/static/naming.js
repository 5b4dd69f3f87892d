// The dialog in which someone is named, renamed or forgotten.

import { $, write } from "./common.js";
import { notify, order } from "./orders.js";

const dialog = $("#dialog"), field = $("#name");
let state, asked;

export const isGuest = (person) => /^guest-\d+$/.test(person);

export const askName = (person) => ask({ do: isGuest(person) ? "name" : "rename", person });

export const askForget = (person) => ask({ do: "forget", person });

export function followNames(latest) {
  state = latest;
  if (dialog.open) write($("#explanation"), explanation());
}

function ask(about) {
  const { do: action, person, add, name } = (asked = about);
  const verb = { name: "Name", rename: "Rename", forget: "Forget" }[action];
  field.hidden = field.disabled = action === "forget" || Boolean(add);
  field.value = action === "rename" ? person : "";
  write($("#question"), add ? `Is ${person} the same person as ${name}?` : `${verb} ${person}`);
  write($("#explanation"), explanation());
  write($("#confirm"), add ? "Same person" : verb);
  write($("#error"), "");
  setBusy(false);
  dialog.showModal();
  if (add) $("#cancel").focus(); // a second Enter is no answer to a new question
  else field.select();
}

function setBusy(busy) {
  dialog.ariaBusy = $("#confirm").disabled = busy;
  $("#cancel").disabled = busy && asked.do !== "name"; // the others cannot be called back
}

function explanation() {
  const stored = state.has_gallery && !isGuest(asked.person);
  if (asked.do === "forget") {
    return stored ? "This erases their face and voice from the gallery, and cannot be undone."
      : "This erases what the run has learned of them.";
  }
  if (asked.add) {
    const effect = state.has_gallery ? "This adds the guest's face and voice to theirs for good"
      : "This joins their turns and talk time";
    return `Someone has that name already. ${effect}. For a namesake, cancel and choose another name.`;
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
  return sent.add ? `${sent.person} is added to ${answer.name}, by ${cues}.` : `${answer.name} is enrolled by ${cues}.`;
}

// Cancel and Escape alike call back an order that is under way. Its own answer says what came of that.
function cancel() {
  if (dialog.ariaBusy === "true" && asked.ticket) order({ do: "cancel", ticket: asked.ticket }).catch(() => {});
  dialog.close();
}

$("#cancel").onclick = dialog.oncancel = cancel;

$("form", dialog).onsubmit = async (submission) => {
  submission.preventDefault();
  if (!field.hidden) asked.name = field.value;
  if (asked.do === "name") asked.ticket = crypto.randomUUID();
  const sent = asked, isAwaited = () => dialog.open && sent === asked;
  setBusy(true);
  write($("#error"), "");
  try {
    const answer = await order(sent);
    notify(`${isAwaited() ? "" : "It was too late to cancel: "}${outcome(sent, answer)}`);
    if (isAwaited()) dialog.close();
  } catch ({ message, taken }) {
    if (!isAwaited()) notify(message);
    else if (taken) ask({ ...sent, name: taken, add: true });
    else write($("#error"), message);
  }
  if (sent === asked) setBusy(false);
};
