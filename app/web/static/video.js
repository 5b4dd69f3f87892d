// The picture, with a box and a name on each face.

import { $, fromTemplate, write } from "./common.js";
import { byPerson, side, sync, tint } from "./lists.js";
import { askName } from "./naming.js";

const canvas = $("#picture");
let size = null;

export async function showPicture(jpeg) {
  const picture = await createImageBitmap(jpeg);
  if (canvas.width !== picture.width || canvas.height !== picture.height) {
    Object.assign(canvas, { width: picture.width, height: picture.height });
    $("#frame").style.setProperty("--aspect", picture.width / picture.height);
  }
  canvas.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
}

export function drawAvatar(avatar, [x, y, width, height], [fullWidth]) {
  const scale = canvas.width / fullWidth, reach = 0.7 * Math.max(width, height) * scale;
  const from = [(x + width / 2) * scale - reach, (y + height / 2) * scale - reach, 2 * reach, 2 * reach];
  avatar.getContext("2d").drawImage(canvas, ...from, 0, 0, avatar.width, avatar.height);
}

export function showVideo({ event, picture_size: given }) {
  if (given !== undefined) size = given; // the run's last state comes without a picture
  $("#no-picture").hidden = size !== null;
  if (!size) canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  const faces = new Map(size ? event.faces.map((face) => [face.id, face]) : []);
  sync($("#boxes"), faces, () => fromTemplate("#box"), (box, face) => {
    const [left, top, width, height] = face.box.map((pixels, n) => `${(100 * pixels) / size[n % 2]}%`);
    Object.assign(box.style, { left, top, width, height });
    box.classList.toggle("speaking", event.speakers.some((speaker) => speaker.face === face.id));
    box.classList.toggle("averted", (face.facing ?? 1) < 0.5);
    box.classList.toggle("low", face.box[1] + face.box[3] > 0.9 * size[1]);
    box.onclick = () => face.person && askName(face.person);
    tint(box, face.person);
    write($(".name", box), face.person ?? "");
  });
  const unseen = byPerson(event.speakers.filter((speaker) => speaker.face === null));
  sync($("#unseen"), unseen, () => fromTemplate("#chip"), (chip, { person, azimuth_deg: azimuth }) => {
    tint(chip, person);
    write(chip.firstChild, person);
    write(chip.lastChild, `, out of view${azimuth === null ? "" : `, ${side(azimuth)}`}`);
  });
}
