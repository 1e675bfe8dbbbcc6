const THROUGH_A_PORT = 'The core gets time, randomness and the process through ports.';

const IMPURE_GLOBALS = [
  'Buffer',
  'Date',
  'clearImmediate',
  'clearInterval',
  'clearTimeout',
  'console',
  'crypto',
  'fetch',
  'global',
  'globalThis',
  'performance',
  'process',
  'require',
  'setImmediate',
  'setInterval',
  'setTimeout',
];

module.exports = {
  root: true,
  ignorePatterns: ['dist/'],
  env: { node: true, es2024: true },
  parserOptions: { ecmaVersion: 'latest', sourceType: 'module' },
  extends: ['eslint:recommended'],
  overrides: [
    {
      files: ['src/**/*.ts'],
      // The rules that need types are in scripts/lint-types.json: Oxlint runs them ten times faster.
      extends: ['plugin:@typescript-eslint/strict'],
      rules: {
        'no-console': 'error',
        '@typescript-eslint/consistent-type-assertions': ['error', { assertionStyle: 'never' }],
        '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
        '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
      },
    },
    {
      files: ['src/domain/**/*.ts', 'src/ports/**/*.ts'],
      rules: {
        'no-restricted-globals': [
          'error',
          ...IMPURE_GLOBALS.map((name) => ({ name, message: THROUGH_A_PORT })),
        ],
        'no-restricted-properties': [
          'error',
          { object: 'Math', property: 'random', message: THROUGH_A_PORT },
          { object: 'AbortSignal', property: 'timeout', message: THROUGH_A_PORT },
        ],
        'no-restricted-syntax': [
          'error',
          {
            selector: 'ImportExpression[source.type!="Literal"]',
            message: 'The layer check can follow only a literal import.',
          },
        ],
      },
    },
    {
      files: ['tests/**/*.ts', 'docs/examples/**/*.ts'],
      extends: ['plugin:@typescript-eslint/recommended'],
      rules: {
        '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
      },
    },
  ],
};
