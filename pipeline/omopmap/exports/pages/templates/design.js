// The design document's search. It shows the fields, rules, codes and columns that match.
const parts = [...document.querySelectorAll("#design > section")];
const entries = [...document.querySelectorAll("#design .fields > tbody, #design table:not(.fields) > tbody > tr")].map((entry) => {
  const heading = entry.closest(".card").querySelector("h3") ?? entry.closest("section").querySelector("h2");
  const cells = [...entry.querySelectorAll("th, td")].map((cell) => cell.textContent.trim());
  return { entry, text: `${heading.textContent}.${cells.join(" ")}`.toLowerCase() };
});

function filter() {
  const found = typedWords();
  const filtering = Boolean(input.value.trim() || select.value);
  const wanted = (entry) => !select.value || entry.querySelector(`.badge.${select.value}`);
  for (const { entry, text } of entries) entry.hidden = !(found(text) && wanted(entry));
  const shown = entries.filter(({ entry }) => !entry.hidden).map(({ entry }) => entry);
  const holders = new Set(shown.flatMap((entry) => [entry.closest(".card"), entry.closest("section")]));
  for (const part of parts) {
    for (const box of [part, ...part.querySelectorAll(".card")]) box.hidden = filtering && !holders.has(box);
  }
  count(shown.length, entries.length, "entries");
}

// A link may lead to something that the search hides.
document.addEventListener("click", ({ target }) => {
  if (!target.closest("a[href^='#']")) return;
  input.value = select.value = "";
  filter();
});
search.addEventListener("input", filter);
search.hidden = false;
filter();
