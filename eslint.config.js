import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import { readdirSync } from 'node:fs';
import tseslint from 'typescript-eslint';

/** Matches a relative import that climbs out into one of these top-level folders. */
const into = (...rooms) => `^(\\.\\./)+(${rooms.join('|')})/`;

const imports = (files, ...patterns) => ({
  files,
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
});
const never = (...rooms) => ({
  regex: into(...rooms, 'test'),
  message: 'Imports point one way: cli → worker → activities → core.',
});

/** The folders of core/, lowest first. Each may import from those before it, and from the files of core/ itself. */
const CORE_LAYERS = [
  ...['api', 'settings', 'ec2', 'cost', 'cluster', 'termination', 'nodeclaim', 'nodepool', 'takeover'],
  ...[
    'garbage-collection',
    'drift',
    'interruption',
    'scheduling',
    'placeholders',
    'outcomes',
    'disruption',
    'rollout',
    'history',
    'explain',
    'metrics',
    'doctor',
    'dry-run',
    'cost-report',
    'diff',
    'ui',
  ],
];
const pure = [
  never('workflows', 'activities', 'worker', 'cli', 'infra'),
  {
    regex: '^(node:(?!crypto$|net$)|@temporalio/|@kubernetes/|@aws-sdk/)',
    allowTypeImports: true,
    message: 'core does no I/O.',
  },
];
const UPWARD = "core's imports point down: see CORE_LAYERS in eslint.config.js.";
const coreFolders = readdirSync(new URL('core', import.meta.url)).filter((name) => !name.endsWith('.ts'));
const unlayered = coreFolders.find((folder) => !CORE_LAYERS.includes(folder));
if (unlayered) throw new Error(`core/${unlayered} has no place in CORE_LAYERS`);

export default defineConfig(
  { ignores: ['dist', '.cache', '.sandbox'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['**/*.{ts,tsx}'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: ['{worker,activities}/**/*.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: "NewExpression[callee.name='LRUCache']:has(Property[key.name='ttl'])",
          message: 'Use ExpiringCache, which lets go of expired entries.',
        },
      ],
    },
  },
  { files: ['test/**/*.ts'], rules: { '@typescript-eslint/explicit-module-boundary-types': 'off' } },

  imports(['core/**/*.ts'], ...pure),
  imports(['core/*.ts'], ...pure, { regex: '^\\./.+/', message: UPWARD }),
  CORE_LAYERS.slice(0, -1).map((layer, index) =>
    imports([`core/${layer}/**/*.ts`], ...pure, { regex: into(...CORE_LAYERS.slice(index + 1)), message: UPWARD }),
  ),
  {
    files: ['core/**/*.ts'],
    rules: {
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: 'core takes the time as an argument.' },
        { object: 'Math', property: 'random', message: 'Equal input gives an equal decision.' },
      ],
    },
  },
  imports(['workflows/**/*.ts'], never('worker', 'cli', 'infra'), {
    regex: into('core', 'activities'),
    allowTypeImports: true,
    message: 'Workflows import only types, so that no change to a decision can break a replay.',
  }),
  imports(['activities/**/*.ts'], never('worker', 'cli', 'infra')),
  imports(['worker/**/*.ts'], never('cli', 'infra')),
  imports(['cli/**/*.ts'], never()),
  imports(['cli/ui/page/**/*.{ts,tsx}'], never('workflows', 'activities', 'worker', 'infra'), {
    regex: '^(node:|\\.\\./(?!\\.\\./\\.\\./core/))',
    allowTypeImports: true,
    message: 'The page runs in a browser, so it takes only types from the rest of cli/.',
  }),
  imports(['infra/sandbox/**/*.ts'], {
    regex: into('core', 'workflows', 'activities', 'worker', 'cli', 'test'),
    message: 'The sandbox judges the product, so it shares no code with it.',
  }),
);
