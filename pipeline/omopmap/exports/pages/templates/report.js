// The report's search, and each column's candidates, which are drawn when it is opened.
const data = JSON.parse(document.getElementById("data").textContent);

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function drawCandidates({ target: column }) {
  if (column.children.length > 1) return;
  const candidates = data.candidates[column.id.slice(1)];
  if (!candidates.length) return add(column, "div", "No candidates.", "soft");
  column.append(document.querySelector("template").content.cloneNode(true));
  candidates.forEach(([field, probability, reason], rank) => {
    const [name, description] = data.fields[field];
    const row = add(column.querySelector("tbody"), "tr");
    add(row, "td", rank + 1);
    const candidate = add(row, "td");
    add(candidate, "code", name);
    add(candidate, "span", description, "soft");
    add(row, "td", probability, "bar").style.setProperty("--share", probability.replace(/[<>]/, ""));
    add(row, "td", data.reasons[reason], "soft");
  });
}

const batches = [...document.querySelectorAll(".batch")].map((batch) => {
  const table = batch.parentNode.querySelector("h3").textContent;
  const columns = [...batch.children];
  const texts = columns.map((column) => `${table}.${column.textContent}`.toLowerCase());
  return { batch, columns, texts };
});

function filter() {
  const found = typedWords();
  const tables = new Set();
  let shown = 0;
  for (const { batch, columns, texts } of batches) {
    let rows = 0;
    columns.forEach((column, n) => {
      const matches = column.dataset.show.includes(select.value) && found(texts[n]);
      column.hidden = !matches;
      rows += matches;
    });
    batch.hidden = !rows;
    batch.style.setProperty("--rows", rows);
    if (rows) tables.add(batch.parentNode);
    shown += rows;
  }
  for (const { batch } of batches) batch.parentNode.hidden = !tables.has(batch.parentNode);
  count(shown, data.candidates.length, "columns");
}

function openLinked() {
  const column = /^#c\d+$/.test(location.hash) && document.querySelector(location.hash);
  if (!column) return;
  input.value = select.value = "";
  filter();
  column.open = true;
  column.scrollIntoView();
}

document.addEventListener("toggle", drawCandidates, true);
search.addEventListener("input", filter);
addEventListener("hashchange", openLinked);
search.hidden = false;
filter();
openLinked();
