/** The directions in which layers may import one another, checked by `npm run layers`. */
const PURE_LIBRARIES = 'node_modules/(zod|diff|unbash|picomatch|@types/picomatch)/';

const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid(
      'core-is-pure',
      { path: '^src/(domain|ports)/' },
      { pathNot: ['^src/(domain|ports)/', PURE_LIBRARIES] },
    ),
    forbid(
      'adapters-stand-alone',
      { path: '^src/adapters/([^/]+)/' },
      { path: '^src/', pathNot: ['^src/(domain|ports)/', '^src/adapters/$1/'] },
    ),
    forbid(
      'client-speaks-only-the-protocol',
      { path: '^src/client/' },
      { path: '^src/(adapters|composition|cli|domain/(session|turn|inbox|attachment))/' },
    ),
    forbid('only-composition-picks-adapters', { path: '^src/cli/' }, { path: '^src/adapters/' }),
    forbid(
      'only-composition-knows-the-container',
      { pathNot: '^src/composition/' },
      { path: 'node_modules/inversify/' },
    ),
    forbid('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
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
