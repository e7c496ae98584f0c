// Builds elements. Text from a trace only ever becomes a text node or the value of an attribute.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} Made
 * @param {Made} made
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} text
 * @param {() => void} act
 * @param {Attributes} attributes
 */
export function button(text, act, attributes = {}) {
  const made = html("button", { type: "button", ...attributes }, text);
  made.addEventListener("click", act);
  return made;
}

/**
 * @param {string} label
 * @param {(holds: ((text: string) => boolean) | null) => void} search Given null when the field is empty.
 */
export function searchField(label, search) {
  const field = html("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false" });
  field.addEventListener("input", () => {
    const wanted = field.value.trim().toLowerCase();
    search(wanted ? (text) => text.toLowerCase().includes(wanted) : null);
  });
  return field;
}

/**
 * Puts controls beside the title of the section that `inside` is in.
 * @param {Element} inside
 * @param {Node[]} controls
 */
export function addControls(inside, ...controls) {
  inside
    .closest("section")
    ?.querySelector(".heading")
    ?.append(html("div", { class: "controls" }, ...controls));
}

/**
 * A chart also takes its keys, other than Enter, after a click on a button in it or in its section.
 * @param {HTMLElement} target
 * @param {Record<string, () => void>} actions By the key's name.
 */
export function onKeys(target, actions) {
  if (!target.matches("input")) target.classList.add("has-keys");
  document.addEventListener("keydown", (event) => {
    const from = event.target;
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    if (from !== target) {
      if (!(from instanceof HTMLButtonElement) || event.key === "Enter") return;
      if ((from.closest(".has-keys") ?? from.closest("section")?.querySelector(".has-keys")) !== target) return;
      target.focus({ preventScroll: true });
    }
    event.preventDefault();
    actions[event.key]();
  });
}

/**
 * Draws now, and again whenever the width changes.
 * @param {Element} target
 * @param {() => void} draw
 */
export function drawToWidth(target, draw) {
  draw();
  let width = target.clientWidth;
  new ResizeObserver(() => {
    if (width !== target.clientWidth) requestAnimationFrame(draw);
    width = target.clientWidth;
  }).observe(target);
}

/**
 * Lists the first few of some items, with a filter and a button for the rest if there are more.
 * @param {HTMLElement} list
 * @param {() => [HTMLElement, string][]} items In their present order, each with the text to filter it by.
 * @param {number} few
 * @param {string} noun
 * @param {() => void} changed
 * @returns {() => void} To call when the order changes.
 */
export function showFew(list, items, few, noun, changed = () => {}) {
  if (items().length <= few + 2) return () => {};
  let all = false;
  /** @type {((text: string) => boolean) | null} */
  let holds = null;
  const count = html("span", { role: "status" });
  const toggle = button("", () => {
    all = !all;
    update();
    if (!all) toggle.scrollIntoView({ block: "nearest" });
  });
  const update = () => {
    let found = 0;
    for (const [item, text] of items()) item.hidden = !(holds?.(text) ?? true) || (++found > few && !all);
    count.textContent = found === 0 ? `No ${noun} match` : `${all ? found : Math.min(found, few)} of ${found} ${noun}`;
    toggle.textContent = all ? "Show fewer" : "Show all";
    toggle.hidden = found <= few;
    changed();
  };
  const filter = searchField(`Filter ${noun}`, (test) => {
    holds = test;
    update();
  });
  addControls(list, filter);
  list.after(html("div", { class: "more" }, toggle, count));
  update();
  return update;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
