// The upload page. The server keeps nothing, so the chosen files are sent for each preview, and
// once more, with the preview's digest, to confirm it.
"use strict";

const form = byId("upload");
const pickers = all("[type=file]", form);
const chosen = new Map(); // Each item of a list of files, with its field and its file.
const EXTRACT_BYTES = 64_000;
let asked = 0; // How many times the form has changed. An answer to an earlier state is dropped.
let suggested = ""; // The name last taken from a file. One that was typed is left alone.
let edited = false; // Whether anything was typed since the last preview was asked for.

function choose(picker) {
  const list = form.querySelector(`[data-of=${picker.name}]`);
  for (const file of picker.files) {
    for (const old of all("li", list)) {
      if (!picker.multiple || chosen.get(old).file.name === file.name) forget(old);
    }
    const item = byId("chosen-file").content.firstElementChild.cloneNode(true);
    const [label, remove, column] = item.children;
    label.textContent = file.name;
    remove.ariaLabel = `Remove ${file.name}`;
    remove.addEventListener("click", () => {
      forget(item);
      picker.focus();
      changed();
    });
    column.ariaLabel = `The column of ${file.name}`;
    if (picker.name !== "codes") column.remove();
    chosen.set(list.appendChild(item), { field: picker.name, file });
  }
  const name = form.elements.namedItem("name");
  if (picker.name === "dictionary" && name && ["", suggested].includes(name.value) && list.firstElementChild) {
    const { file } = chosen.get(list.firstElementChild);
    name.value = suggested = file.name.split(".")[0].match(/[\p{L}\p{N}_]+/gu)?.join("_").slice(0, 64) ?? "";
  }
  picker.value = ""; // So that choosing a corrected file of the same name counts as a change.
}

function forget(item) {
  chosen.delete(item);
  item.remove();
}

// The part of an extract that holds its columns' names: its start, or a Parquet file's footer.
async function headerOf(file) {
  const start = await file.slice(0, 4).text();
  if (start === "PAR1" && file.size >= 12) {
    const footer = new DataView(await file.slice(-8).arrayBuffer()).getUint32(0, true);
    return new Blob([start, file.slice(-footer - 8)]);
  }
  return /\.(csv|tsv|txt)$/i.test(file.name) ? file.slice(0, EXTRACT_BYTES) : file;
}

// The form with its files, or null after saying in #hint why it cannot be sent.
async function contents() {
  const body = new FormData(form);
  let size = 0;
  for (const { field, file } of chosen.values()) {
    try {
      await file.slice(0, 1).arrayBuffer();
      const part = field === "dictionary" && body.has("extract") ? await headerOf(file) : file;
      body.append(field, part, file.name);
      size += part.size;
    } catch {
      byId("hint").textContent = `${file.name} has changed or cannot be read. Choose it again.`;
      return null;
    }
  }
  if (size <= Number(form.dataset.limit)) return body;
  byId("hint").textContent = form.dataset.tooLarge;
  return null;
}

const post = (body) => body && ask(form.action, { method: "POST", body, headers: { "Omopmap-Stay": "1" } });
const identity = (control) => [control.name, control.dataset.column, control.type === "checkbox" && control.value].join();

async function preview() {
  const turn = ++asked;
  edited = false;
  byId("retry").hidden = true;
  byId("confirm").disabled = true;
  byId("preview").ariaBusy = "true";
  byId("state").textContent = "Reading…";
  const body = await contents();
  body?.delete("digest");
  const html = await (await post(body))?.text();
  if (turn !== asked) return;
  byId("state").textContent = "";
  byId("retry").hidden = html !== undefined;
  if (html === undefined) return;
  const focused = byId("preview").contains(document.activeElement) && identity(document.activeElement);
  byId("preview").innerHTML = html;
  byId("preview").ariaBusy = "false";
  all("#preview [name]").find((control) => identity(control) === focused)?.focus();
  byId("state").textContent = byId("outcome").textContent;
  byId("confirm").disabled = !form.elements.digest;
}

function changed() {
  byId("hint").textContent = "";
  preview();
}

// A new source's name and its training have no part in the preview.
const isPreviewed = (control) => !["name", "trains"].includes(control.name);

form.addEventListener("input", ({ target }) => {
  if (!isPreviewed(target)) return;
  asked++;
  edited = true;
  byId("confirm").disabled = true;
});
form.addEventListener("change", ({ target }) => {
  if (pickers.includes(target)) choose(target);
  if (isPreviewed(target)) changed();
});
// Typing that ends with the first text again fires no change.
form.addEventListener("focusout", () => edited && changed());
byId("retry").addEventListener("click", changed);

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (byId("confirm").disabled) return;
  byId("confirm").disabled = true;
  byId("hint").textContent = "";
  byId("state").textContent = "Adding…";
  const next = (await post(await contents()))?.headers.get("Omopmap-Next");
  if (next) location.assign(next);
  else preview();
});
