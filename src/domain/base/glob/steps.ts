// A step takes all the places in a path that a glob can have reached, and gives those that it can
// reach next. No place is tried twice, so nothing backtracks as it does in a regular expression.

/** Places are offsets into the path, ascending and each given once. */
export type Step = (path: string, places: readonly number[]) => readonly number[];

function span(first: number, last: number): number[] {
  const places: number[] = [];
  for (let place = first; place <= last; place += 1) places.push(place);

  return places;
}

function ordered(places: Iterable<number>): number[] {
  return [...new Set(places)].sort((a, b) => a - b);
}

export function literal(text: string): Step {
  return (path, places) =>
    places.filter((place) => path.startsWith(text, place)).map((place) => place + text.length);
}

export function character(fits: (character: string) => boolean): Step {
  return (path, places) =>
    places
      .filter((place) => place < path.length && path[place] !== '/' && fits(path.charAt(place)))
      .map((place) => place + 1);
}

export const withinName: Step = (path, places) => {
  const reached: number[] = [];
  let next = 0;

  for (const place of places) {
    if (place < next) continue;

    next = place;
    do reached.push(next);
    while (next++ < path.length && path[next - 1] !== '/');
  }

  return reached;
};

export const anything: Step = (path, [first = Infinity]) => span(first, path.length);

export const anyFolders: Step = (path, places) =>
  anything(path, places).filter((place) => place === places[0] || path[place - 1] === '/');

export function sequence(steps: readonly Step[]): Step {
  return (path, start) => {
    let places = start;

    for (const step of steps) {
      if (places.length === 0) break;

      places = step(path, places);
    }

    return places;
  };
}

export function either(steps: readonly Step[]): Step {
  return (path, places) => ordered(steps.flatMap((step) => step(path, places)));
}

export function optional(step: Step): Step {
  return either([sequence([]), step]);
}

export function repeated(step: Step): Step {
  return (path, places) => {
    const reached = new Set<number>();

    for (let fresh = step(path, places); fresh.length > 0;) {
      for (const place of fresh) reached.add(place);
      fresh = step(path, fresh).filter((place) => !reached.has(place));
    }

    return ordered(reached);
  };
}

/** Any part of a name that the step does not match. */
export function otherThan(step: Step): Step {
  return (path, places) =>
    ordered(
      places.flatMap((place) => {
        const matched = new Set(step(path, [place]));

        return withinName(path, [place]).filter((end) => !matched.has(end));
      }),
    );
}
