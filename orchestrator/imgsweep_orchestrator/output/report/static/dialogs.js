// Windows over the page: one for any content, and a viewer of pictures.
"use strict";

// The heading and its Close button stay in sight while the content scrolls.
function openDialog(title, ...content) {
  const dialog = element("dialog", {
    "aria-label": title,
    onclose: () => dialog.remove(),
    onclick: (event) => event.target === dialog && dialog.close(), // the backdrop
  },
  element("div.head", {},
    element("h2", {}, title), element("button.plain", { onclick: () => dialog.close() }, "Close")),
  element("div.content", {}, ...content));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// A slide is {src, alt, details}, with no src if it has no picture. Slides take turns in one place, so differences stand out.
// `references` are further slides that can be put in that place for comparison.
function openViewer(title, slides, index, references = []) {
  const stage = element("div.stage", {});
  const details = element("div.details", {});
  const position = element("span.small", { role: "status" });
  let reference = null;

  function draw() {
    const slide = reference ?? slides[index];
    const missing = element("p.small", {}, "The report had no room for this picture.");
    stage.replaceChildren(slide.src ? picture(slide.src, slide.alt) : missing);
    details.replaceChildren(...slide.details());
    position.textContent = `${number(index + 1)} of ${number(slides.length)}`;
    toggles.forEach((toggle, place) => toggle.setAttribute("aria-pressed", references[place] === reference));
  }
  function move(step) {
    index = (index + step + slides.length) % slides.length;
    reference = null;
    draw();
  }
  function compare(slide) {
    reference = slide === reference ? null : slide;
    draw();
  }
  const toggles = references.map((slide) => element("button.plain", { onclick: () => compare(slide) }, slide.title));
  const steps = slides.length > 1 && [
    element("button.plain", { onclick: () => move(-1) }, "Previous"),
    element("button.plain", { onclick: () => move(1) }, "Next"),
    position,
  ];
  const dialog = openDialog(title, stage, element("div.controls", {}, steps, toggles), details);
  dialog.classList.add("viewer");
  dialog.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) move(step);
  });
  draw();
}
