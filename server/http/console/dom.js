// Views describe the whole page each time, and `patch` changes only what differs. So focus,
// selection and typing survive each refresh. Text only ever becomes text nodes and attributes.

/**
 * @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Props
 * @typedef {{tag: string, props: Props, children: (Description | string)[]}} Description
 * @typedef {Description | string | number | false | undefined | Children} Child
 * @typedef {Child[]} Children
 */

const SVG_TAGS = new Set(["svg", "path", "line", "title"]);

/** @type {WeakMap<Node, Props>} */
const propsOf = new WeakMap();

/**
 * Describes an element. `name` is a tag with its classes, such as `td.number`. The property `key`
 * tells an element from its siblings when they change places.
 * @param {string} name
 * @param {Props} [props]
 * @param {Children} children
 * @returns {Description}
 */
export function h(name, props = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  if (classes.length) props = { ...props, class: classes.join(" ") };
  return { tag, props, children: flatten(children) };
}

/**
 * A child that is left out keeps its place, so that its siblings keep theirs.
 * @param {Children} children
 * @returns {(Description | string)[]}
 */
function flatten(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    if (child === false || child === undefined) return "";
    return typeof child === "number" ? String(child) : child;
  });
}

/**
 * @param {Element} element
 * @param {Props} props
 */
function setProps(element, props) {
  const old = propsOf.get(element) ?? {};
  for (const name in { ...old, ...props }) {
    const value = props[name];
    if (value === old[name] || name === "key") continue;
    if (name.startsWith("on")) Reflect.set(element, name, value);
    else if (value === false || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  propsOf.set(element, props);
}

/**
 * @param {Element} parent
 * @param {(Description | string)[]} children
 */
export function patch(parent, children) {
  const old = new Map(
    Array.from(parent.childNodes, (node, i) => [propsOf.get(node)?.key ?? i, node]),
  );
  const nodes = children.map((child, i) => {
    if (typeof child === "string") {
      const node = old.get(i);
      if (!(node instanceof Text)) return new Text(child);
      if (node.data !== child) node.data = child;
      return node;
    }
    const node = old.get(child.props.key ?? i);
    const element =
      node instanceof Element && node.localName === child.tag ? node : make(child.tag);
    setProps(element, child.props);
    patch(element, child.children);
    return element;
  });
  const kept = new Set(/** @type {Node[]} */ (nodes));
  for (const node of Array.from(parent.childNodes)) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {string} tag */
function make(tag) {
  return SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
}
