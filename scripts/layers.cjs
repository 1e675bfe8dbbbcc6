/** The directions in which layers may import one another, checked by `npm run layers`. */
const PURE_LIBRARIES =
  'node_modules/(ajv|zod|diff|unbash|re2js|picomatch|@types/picomatch|fastest-levenshtein|jsonc-parser)/';

/** A room imports only those before it. */
const ROOMS = [
  'base',
  'workspace',
  'setup',
  'permissions',
  'tools',
  'model',
  'agent',
  'session',
  'runtime',
  'view',
];

const forbid = (name, from, to) => ({ name, severity: 'error', from, to });
const rooms = (names) => `^src/domain/(${names.join('|')})/`;

module.exports = {
  forbidden: [
    forbid(
      'core-is-pure',
      { path: '^src/(domain|ports)/' },
      { pathNot: ['^src/(domain|ports)/', PURE_LIBRARIES] },
    ),
    forbid('only-ten-rooms', {}, { path: '^src/domain/', pathNot: rooms(ROOMS) }),
    ...ROOMS.map((room, index) =>
      forbid(
        `${room}-imports-only-earlier-rooms`,
        { path: rooms([room]) },
        { path: '^src/domain/', pathNot: rooms(ROOMS.slice(0, index + 1)) },
      ),
    ),
    // Every room imports ports, so a port that knew a later room would be a way round the order.
    forbid(
      'ports-know-only-the-base',
      { path: '^src/ports/' },
      { path: '^src/domain/', pathNot: rooms(['base']) },
    ),
    forbid(
      'adapters-stand-alone',
      { path: '^src/adapters/([^/]+)/' },
      { path: '^src/', pathNot: ['^src/(domain|ports)/', '^src/adapters/$1/'] },
    ),
    forbid(
      'client-speaks-only-the-protocol',
      { path: '^src/client/' },
      { path: ['^src/(adapters|composition|cli)/', rooms(ROOMS.slice(ROOMS.indexOf('model')))] },
    ),
    forbid('only-composition-picks-adapters', { path: '^src/cli/' }, { path: '^src/adapters/' }),
    forbid(
      'only-composition-knows-the-container',
      { pathNot: '^src/composition/' },
      { path: 'node_modules/inversify/' },
    ),
    forbid('no-cycles', {}, { circular: true }),
    forbid('no-unresolved', {}, { couldNotResolve: true }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'node', 'default'],
    },
  },
};
