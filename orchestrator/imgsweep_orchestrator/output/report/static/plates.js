// The results of `quantize` and `segment` enlarge, and can then be swapped with the original and the masks.
"use strict";

for (const panel of document.querySelectorAll("#pictures .panel")) {
  const figures = [...panel.querySelectorAll("figure")];
  const slides = figures.map((figure) => ({
    src: figure.querySelector("img").src,
    alt: figure.querySelector("img").alt,
    title: figure.querySelector("b").textContent,
    details: () => [...figure.cloneNode(true).children].slice(1),
  }));
  const references = slides.slice(0, panel.querySelectorAll(".given figure").length);
  figures.forEach((figure, index) => figure.querySelector("button").addEventListener("click", () =>
    openViewer(panel.querySelector("h3").textContent, slides, index, references)));
}
