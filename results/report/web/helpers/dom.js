// Making elements. A string always becomes a text node, so no data is ever parsed as HTML.

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== undefined && child !== null && child !== false) node.append(child);
  }
  return node;
}

function element(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function picture(width, height, label, ...children) {
  const viewBox = `0 0 ${width} ${height}`;
  return shape("svg", { viewBox, width, height, role: "img", "aria-label": label }, children);
}

function note(...children) {
  return element("p", { class: "note" }, children);
}

function button(text, onclick) {
  return element("button", { type: "button", onclick }, text);
}

/** Calls `onChange` with the chosen item. */
function chooser(label, items, nameOf, onChange) {
  const onchange = (event) => onChange(items[event.target.selectedIndex]);
  const options = items.map((item) => element("option", {}, nameOf(item)));
  return element("select", { "aria-label": label, onchange }, options);
}

/** Calls `onChange` with a test of whether a text has all the words that were typed. */
function filterBox(onChange) {
  const oninput = (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    onChange((text) => words.every((word) => text.toLowerCase().includes(word)));
  };
  return element("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    oninput,
  });
}

function openDialog(...children) {
  const dialog = element(
    "dialog",
    {},
    button("Close", () => dialog.close()),
    children,
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/** Where an event lies in a picture's own coordinates. */
function pointIn(svg, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
}

/** `describe` gives the text for a point of the picture, or nothing. */
function addTooltip(svg, describe) {
  const offset = 14;
  const tip = element("div", { class: "tooltip" });
  svg.addEventListener("mousemove", (event) => {
    tip.textContent = describe(pointIn(svg, event)) ?? "";
    if (!tip.textContent) return tip.remove();
    svg.after(tip);
    const left = Math.min(event.clientX + offset, innerWidth - tip.offsetWidth - offset);
    const top = Math.min(event.clientY + offset, innerHeight - tip.offsetHeight);
    Object.assign(tip.style, { left: `${left}px`, top: `${top}px` });
  });
  svg.addEventListener("mouseleave", () => tip.remove());
}

function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
