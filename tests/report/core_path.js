// Walks through a report, and prints what it saw as one line of JSON.
"use strict";

addEventListener("error", (event) => dump(`SEEN ${JSON.stringify({ error: event.message })}\n`));
addEventListener("load", async () => {
  const find = (selector) => document.querySelector(selector);
  while (!document.body.dataset.drawn) await new Promise((resolve) => setTimeout(resolve, 50));
  const seen = { heading: find("h1").textContent, points: document.querySelectorAll("#learning .point").length };

  const search = find("#ranking [type=search]");
  search.value = "trial 0";
  search.dispatchEvent(new Event("input", { bubbles: true }));
  find("#ranking td:last-child button").click();
  seen.command = find("dialog pre").textContent;
  find("dialog .head button").click();

  seen.cellWidth = find(".cell.mistake").offsetWidth;
  find(".cell.mistake").click();
  find("dialog .enlarge").click();
  await find(".stage img").decode();
  seen.pictureWidth = Math.min(find(".stage img").naturalWidth, find(".stage img").width);
  seen.path = find(".viewer pre").textContent;
  dump(`SEEN ${JSON.stringify(seen)}\n`);
});
