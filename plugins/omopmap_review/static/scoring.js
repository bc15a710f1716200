// Keeps each [data-progress] up to date while its source is scored. When that is done, the scoring
// page gives way to the first card, and the home page renews the source's panel.
"use strict";

const POLL_MS = 1000;

async function finish(region, next) {
  const panel = region.closest(".source");
  if (!panel) return location.replace(next);
  const page = parse(await (await fetch(location.href)).text());
  panel.replaceWith(page.getElementById(panel.id) ?? panel);
}

async function follow(region, shown = "") {
  try {
    const reply = await fetch(region.dataset.progress, { headers: { "Omopmap-Stay": "1" } });
    if (reply.headers.has("Omopmap-Next")) return await finish(region, reply.headers.get("Omopmap-Next"));
    // The login has lapsed, or the source was renamed or deleted. The page itself can say which.
    if ([401, 403, 404].includes(reply.status)) return location.reload();
    const html = await reply.text();
    if (reply.ok && html !== shown) region.innerHTML = shown = html;
  } catch {
    // The server is restarting. The next poll tries again.
  }
  setTimeout(follow, POLL_MS, region, shown);
}

for (const region of all("[data-progress]")) follow(region);
