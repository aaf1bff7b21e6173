// Redraws by changing only what differs, so that scroll position, focus and whatever is unfolded stay as they are.

/** A new node takes the place of an old one with the same tag and key, in order. */
const keyOf = (node) => `${node.nodeName} ${node.id ?? ""} ${node.dataset?.key ?? ""}`;

/** Nodes in `wanted` may be only copied, so keep no reference to one. */
export function patch(parent, wanted) {
  const focused = document.activeElement;
  patchChildren(parent, wanted.map((node) => (node instanceof Node ? node : new Text(node))));
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true }); // it was moved
}

function patchChildren(parent, wanted) {
  const spare = new Map([...parent.childNodes].map((node) => [keyOf(node), []]));
  for (const node of parent.childNodes) spare.get(keyOf(node)).push(node);
  const nodes = wanted.map((node) => patched(spare.get(keyOf(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patched(old, node) {
  if (!old || old === node) return node;
  if (old instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const name of old.getAttributeNames()) if (name !== "open" && !node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name in { ...old.handlers, ...node.handlers }) old[name] = node.handlers[name] ?? null;
  old.handlers = node.handlers;
  patchChildren(old, [...node.childNodes]);
  return old;
}
