"use strict";

/** An element. Strings among the children become text, never markup. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const ROW_HEIGHT = 28;
const MOST_ROWS = 20;

/**
 * A table that draws only the cells in view, so that its size costs nothing.
 *
 * A view has `rows` and `columns` (lists), `corner` (text), `width` (the least width of a
 * column), `nameWidth`, and the functions `name(row)`, `top(column)`, `cell(row, column)` and
 * `open(row, column)`. The first three give `{text, remark, style, title}`. With `narrow`,
 * columns that do not fit shrink to a square, under upright headings.
 */
class Grid {
  constructor(node) {
    this.node = node;
    this.window = element("div", "window");
    this.extent = element("div", "extent", this.window);
    node.append(this.extent);
    node.tabIndex = 0;
    node.role = "grid";
    node.addEventListener("scroll", () => this.draw());
    node.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.view && this.layOut()).observe(node.parentNode);
  }

  show(view) {
    this.view = view;
    this.cursor = [0, 0];
    this.node.ariaRowCount = view.rows.length + 1;
    this.node.ariaColCount = view.columns.length + 1;
    this.node.scrollTo(0, 0);
    this.layOut();
  }

  layOut() {
    const { rows, columns, width, nameWidth, narrow } = this.view;
    const room = this.node.offsetWidth - 20;
    this.left = Math.floor(Math.min(nameWidth, room * 0.45));
    const share = Math.floor((room - this.left) / (columns.length || 1));
    this.upright = narrow && share < width;
    this.width = Math.max(this.upright ? ROW_HEIGHT : width, Math.min(share, 170));
    this.top = this.upright ? 78 : 46;
    const height = (count) => this.top + Math.max(count, 1) * ROW_HEIGHT + 4;
    this.extent.style.width = `${this.left + columns.length * this.width}px`;
    this.extent.style.height = `${height(rows.length)}px`;
    this.node.style.maxHeight = `${height(MOST_ROWS) + 20}px`;
    this.window.style.width = `${this.node.clientWidth}px`;
    this.window.style.height = `${this.node.clientHeight}px`;
    this.draw();
  }

  draw() {
    const { view, node, left, top, width } = this;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = node;
    const visible = (things, offset, room, size) => {
      const first = Math.floor(offset / size);
      return things.slice(first, first + Math.ceil(room / size) + 1).map((thing, n) => [thing, first + n]);
    };
    const box = (kind, role, { text, remark, style = "", title = text }, x, y, w, h) => {
      const made = element("div", `${kind} ${style}`, element("span", "", text));
      if (remark) made.append(element("small", "", remark));
      Object.assign(made, { role, title });
      made.style.cssText = `left:${x}px;top:${y}px;width:${w}px;height:${h}px`;
      if (h === ROW_HEIGHT) made.style.lineHeight = `${h - 2}px`;
      return made;
    };
    const line = (...boxes) => Object.assign(element("div", "", ...boxes), { role: "row" });
    const x = (c) => left + c * width - scrollLeft;
    const columns = visible(view.columns, scrollLeft, clientWidth - left, width);
    const heading = this.upright ? "top narrow" : "top";

    const lines = [line(
      box("top corner", "columnheader", { text: view.rows.length ? view.corner : "Nothing matches" }, 0, 0, left, top),
      ...columns.map(([column, c]) => box(heading, "columnheader", view.top(column), x(c), 0, width, top)),
    )];
    for (const [row, r] of visible(view.rows, scrollTop, clientHeight - top, ROW_HEIGHT)) {
      const y = top + 2 + r * ROW_HEIGHT - scrollTop;
      const cells = columns.map(([column, c]) => {
        const kind = r === this.cursor[0] && c === this.cursor[1] ? "cell cursor" : "cell";
        const cell = box(kind, "gridcell", view.cell(row, column), x(c), y, width, ROW_HEIGHT);
        cell.onclick = () => {
          this.cursor = [r, c];
          view.open(row, column);
        };
        return cell;
      });
      const letters = Math.floor((left - 28) / LETTER_WIDTH);
      lines.push(line(box("name", "rowheader", fitted(view.name(row), letters), 0, y, left, ROW_HEIGHT), ...cells));
    }
    this.window.replaceChildren(...lines);
  }

  press(event) {
    const { view, node } = this;
    const step = {
      ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
      PageUp: [-MOST_ROWS, 0], PageDown: [MOST_ROWS, 0], Enter: [0, 0],
    }[event.key];
    if (!step || !view.rows.length || !view.columns.length) return;
    event.preventDefault();
    const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
    const r = clamp(this.cursor[0] + step[0], 0, view.rows.length - 1);
    const c = clamp(this.cursor[1] + step[1], 0, view.columns.length - 1);
    this.cursor = [r, c];
    node.scrollTo(
      clamp(node.scrollLeft, this.left + (c + 1) * this.width - node.clientWidth, c * this.width),
      clamp(node.scrollTop, this.top + 4 + (r + 1) * ROW_HEIGHT - node.clientHeight, r * ROW_HEIGHT),
    );
    this.draw();
    if (event.key === "Enter") view.open(view.rows[r], view.columns[c]);
  }
}

const LETTER_WIDTH = 7.3;

/** The width that the longest of these names needs. */
function widthOf(names) {
  return 30 + LETTER_WIDTH * names.reduce((most, name) => Math.max(most, name.length), 16);
}

/** A name that is too long loses its start: tests differ most at the end. */
function fitted(name, letters) {
  const { text } = name;
  return text.length > letters ? { title: name.title ?? text, text: `…${text.slice(1 - letters)}` } : name;
}
