// Building the page. Strings only ever become text nodes.

// A name could otherwise reverse itself and the text that follows it.
const plain = (child) => (typeof child === "string" ? child.replace(/[\u202a-\u202e\u2066-\u2069]/g, "?") : child);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.map(plain));
  return node;
}

export const byId = (id) => document.getElementById(id);
export const link = (href, className, ...children) =>
  Object.assign(element("a", className, ...children), { href });

// Puts existing nodes in that order, without losing the focus.
export function arrange(parent, nodes) {
  const old = parent.children, focused = document.activeElement;
  if (old.length === nodes.length && nodes.every((node, i) => node === old[i])) return;
  parent.replaceChildren(...nodes);
  if (parent.contains(focused)) focused.focus({ preventScroll: true });
}

// Leaves equal nodes alone, so that a selection and the focus outlast the next poll.
export function fill(parent, children) {
  const old = [...parent.childNodes];
  const focused = [...parent.querySelectorAll("a")].indexOf(document.activeElement);
  children.forEach((child, i) => {
    if (!old[i]) parent.append(child);
    else if (!child.isEqualNode(old[i])) old[i].replaceWith(child);
  });
  for (const extra of old.slice(children.length)) extra.remove();
  parent.querySelectorAll("a")[focused]?.focus({ preventScroll: true });
}

export function setText(node, text) {
  if (node.textContent !== plain(text)) node.textContent = plain(text);
}
