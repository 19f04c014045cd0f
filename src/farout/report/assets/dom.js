// Elements are built from text nodes, never from markup, so users' text stays text.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const thousands = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;

function filled(element, attributes, children) {
  const given = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(given)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** An element, from its attributes or just its class, and its children. */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}
