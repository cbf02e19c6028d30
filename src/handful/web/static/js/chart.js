// The learning curve.
import { h, number, percent } from "./dom.js";

const [WIDTH, HEIGHT] = [560, 220];
const [LEFT, RIGHT, TOP, BOTTOM] = [42, 16, 10, 26];

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const SERIES = {
  accuracy: "Accuracy on the random check",
  agreement: "Agreement with today's model",
};

export function learningCurve(points) {
  const series = Object.keys(SERIES).filter((name) => points[0][name] !== null);
  const lowest = Math.min(...series.flatMap((name) => points.map((point) => point[name])));
  const floor = lowest >= 0.8 ? 0.8 : lowest >= 0.6 ? 0.6 : lowest >= 0.2 ? 0.2 : 0;
  const most = points.at(-1).labels;
  const x = (labels) => LEFT + (labels / most) * (WIDTH - LEFT - RIGHT);
  const y = (share) => TOP + ((1 - share) / (1 - floor)) * (HEIGHT - TOP - BOTTOM);

  const rules = [0, 1, 2, 3, 4].flatMap((step) => {
    const share = floor + (step / 4) * (1 - floor);
    return [
      svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(share), y2: y(share) }),
      svg("text", { x: LEFT - 8, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ];
  });
  const ticks = [];
  for (let labels = 0; labels <= most; labels += tickStep(most)) {
    ticks.push(
      svg("text", { x: x(labels), y: HEIGHT - 6, "text-anchor": "middle" }, number(labels)),
    );
  }
  const lines = series.map((name) =>
    svg(
      "g",
      { class: name },
      svg("polyline", { points: points.map((p) => [x(p.labels), y(p[name])]).join(" ") }),
      ...points.map((p) => {
        const tip = svg("title", {}, `${percent(p[name])} at ${number(p.labels)} labels`);
        return svg("circle", { cx: x(p.labels), cy: y(p[name]), r: 3.5 }, tip);
      }),
    ),
  );
  const frame = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Learning curve" };
  return [
    svg("svg", { class: "chart", ...frame }, ...rules, ...ticks, ...lines),
    h(
      "p.legend",
      {},
      series.map((name) => h(`span.${name}`, {}, SERIES[name])),
    ),
  ];
}

/** A round step that gives at most six ticks. */
function tickStep(most) {
  const power = 10 ** Math.max(Math.floor(Math.log10(most / 6)), 0);
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => most / step <= 6);
}
