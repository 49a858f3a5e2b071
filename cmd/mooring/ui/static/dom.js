// Builds and updates the page. Every string becomes a text node or an attribute's value, never markup.

// Control characters, and marks that change the direction of text.
const INVISIBLE = /[^\P{Cc}\n\t]|\p{Cf}/gu;

function visible(text) {
  return String(text).replace(INVISIBLE, (mark) => `\\u${mark.codePointAt(0).toString(16).padStart(4, "0")}`);
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : document.createTextNode(visible(child))));
}

function setAttribute(element, name, value) {
  if (name === "style") {
    element.style.cssText = value; // The content security policy refuses it as an attribute.
  } else {
    element.setAttribute(name, value);
  }
}

/**
 * Makes an element: h("a.chip.failed", { href }, "text", child).
 * The attributes are optional. Attributes and children that are false or missing are left out.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value || value === 0) setAttribute(element, name, visible(value));
  }
  element.append(...nodes(children));
  return element;
}

/** Makes one of the icons that index.html defines. */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(svg.namespaceURI, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/** Gives a parent these children by changing only what differs, so that focus, selection and scrolling survive. */
export function patch(parent, ...children) {
  const wanted = nodes(children);
  const present = [...parent.childNodes];
  wanted.forEach((node, index) => (present[index] ? update(present[index], node) : parent.append(node)));
  for (const surplus of present.slice(wanted.length)) surplus.remove();
}

function update(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  if (node.nodeName !== wanted.nodeName || node.nodeType !== Node.ELEMENT_NODE) {
    node.replaceWith(wanted);
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) setAttribute(node, name, value);
  }
  patch(node, [...wanted.childNodes]);
}
