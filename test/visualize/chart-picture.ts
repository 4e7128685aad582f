const decode = (text) => text.replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(Number(code)));

function boxIn(markup, name) {
  const [, x, y, width, height] = markup
    .match(new RegExp(`<rect class="${name}" x="(.*?)" y="(.*?)" width="(.*?)" height="(.*?)"`))
    .map(Number);
  return { x, y, width, height };
}

const textIn = (markup) =>
  [...markup.matchAll(/<text.*?<\/text>/g)].map(([text]) => decode(text.replace(/<.*?>/g, '')));

/** Reads back what an SVG shows. It has one state, edge or label on each line. */
export function readPicture(svg) {
  const groups = (name) => svg.split('\n').filter((line) => line.startsWith(`<g class="${name}`));
  const attribute = (markup, name) => decode(markup.match(new RegExp(` ${name}="(.*?)"`))[1]);
  const common = (markup) => ({
    isMain: attribute(markup, 'class').includes('is-main'),
    text: textIn(markup).join(' '),
  });
  const pointsIn = (path) => [...path.matchAll(/(-?[\d.]+) (-?[\d.]+)/g)].map(([, x, y]) => ({ x: +x, y: +y }));
  return {
    width: Number(attribute(svg, 'width')),
    states: groups('state').map((g) => ({
      ...common(g),
      id: attribute(g, 'data-state'),
      box: boxIn(g, 'box'),
      isGroup: attribute(g, 'class').includes('is-group'),
      tooltip: decode(g.match(/<title>(.*?)</)[1]),
    })),
    labels: groups('label').map((g) => ({
      ...common(g),
      box: boxIn(g, 'plate'),
      key: attribute(g, 'data-transition'),
    })),
    rows: [...svg.matchAll(/<g class="row.*?<\/g>/g)].map(([g]) => ({
      ...common(g),
      key: attribute(g, 'data-transition'),
    })),
    edges: groups('edge')
      .filter((g) => g.includes('data-transition'))
      .map((g) => {
        const [line, tip] = [...g.matchAll(/ d="(.*?)"/g)].map(([, path]) => pointsIn(path));
        return { ...common(g), keys: attribute(g, 'data-transition').split(' '), points: [...line, tip[0]] };
      }),
  };
}

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const grown = ({ x, y, width, height }, by) => ({
  x: x - by,
  y: y - by,
  width: width + 2 * by,
  height: height + 2 * by,
});
const holds = (box, { x, y, width = 0, height = 0 }) =>
  box.x <= x && box.y <= y && x + width <= box.x + box.width && y + height <= box.y + box.height;
const touches = (box, point) => holds(grown(box, 0.6), point) && !holds(grown(box, -0.6), point);
const between = (a, b) => ({
  x: Math.min(a.x, b.x),
  y: Math.min(a.y, b.y),
  width: Math.abs(a.x - b.x),
  height: Math.abs(a.y - b.y),
});
const runsThrough = (points, box) =>
  points.slice(1).some((point, i) => overlap(between(points[i], point), grown(box, -1)));

/** The text on each arrow, by the keys of the states that it joins. */
export function arrowsIn(svg) {
  const { states, labels, edges } = readPicture(svg);
  const keyAt = (point) =>
    states
      .findLast(({ box }) => touches(box, point))
      .id.split('.')
      .at(-1);
  const textOn = (points) => labels.find(({ box }) => runsThrough(points, box))?.text ?? '';
  return Object.fromEntries(
    edges.map(({ points }) => [`${keyAt(points[0])} → ${keyAt(points.at(-1))}`, textOn(points)]),
  );
}

/** Each place where a picture has one thing on top of another. */
export function collisionsIn(svg) {
  const { states, labels, edges } = readPicture(svg);
  const solids = [...states.filter(({ isGroup }) => !isGroup), ...labels];
  const flaws = [];
  const unless = (isFine, flaw) => isFine || flaws.push(flaw);
  for (const [index, a] of solids.entries()) {
    for (const b of solids.slice(index + 1)) unless(!overlap(a.box, b.box), `${a.text} covers ${b.text}`);
    for (const { id, box } of states) unless(holds(box, a.box) || !overlap(box, a.box), `${a.text} cuts ${id}`);
  }
  for (const { keys, points } of edges) {
    for (const { text, box } of solids.filter(({ key }) => !keys.includes(key?.split(' ')[0])))
      unless(!runsThrough(points, box), `${keys[0]} runs through ${text}`);
  }
  return flaws;
}

/** Each way in which a picture is untidy, or says something other than the graph. */
export function flawsIn(svg, graph) {
  const { states, rows, edges } = readPicture(svg);
  const boxOf = (id) => states.find((state) => state.id === id).box;
  const flaws = collisionsIn(svg);
  const unless = (isFine, flaw) => isFine || flaws.push(flaw);

  for (const { id, key, parent } of graph.states) {
    unless(states.find((state) => state.id === id).text.includes(key), `${id} has no name`);
    unless(!parent || holds(boxOf(parent), boxOf(id)), `${id} is outside its parent`);
  }
  for (const { key, source, targets, guard, trigger } of graph.transitions) {
    const row = rows.find((each) => each.key === key);
    for (const name of [guard, trigger]) unless(!name || row?.text.includes(name), `${key} does not show ${name}`);
    for (const target of targets.filter((id) => !holds(boxOf(source), boxOf(id)))) {
      const joins = ({ keys, points }) =>
        keys.includes(key) && touches(boxOf(source), points[0]) && touches(boxOf(target), points.at(-1));
      unless(edges.some(joins), `${key} does not lead to ${target}`);
    }
  }
  return flaws;
}
