// The search as a command, as Python and as a file. The server writes all three.

import { call, send } from "./api.js";
import { recover } from "./connection.js";
import { $, element, say } from "./dom.js";
import { requestBody, state } from "./state.js";

async function copy(language) {
  const text = await call(language, requestBody());
  const isCopied = await navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );
  const stores = language === "command" && state.search.learned;
  const warning = stores ? " Its first line stores what was learned." : "";
  say($("#copied p"), (isCopied ? "Copied." : "Select this and copy it.") + warning);
  say($("#copied pre"), text);
  $("#copied").hidden = false;
  $("#copied").scrollIntoView({ block: "nearest" });
}

async function download(format) {
  const href = URL.createObjectURL(
    await (await send(`download?format=${format}`, requestBody())).blob(),
  );
  element("a", { href, download: `neighbours.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export function offerSharing() {
  for (const language of ["command", "python"])
    $(`#copy-${language}`).onclick = () => copy(language).catch(recover);
  for (const format of ["csv", "xlsx"])
    $(`#download-${format}`).onclick = () => download(format).catch(recover);
}
