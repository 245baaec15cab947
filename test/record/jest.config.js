// For `npm run histories`. The recorder is no test, but it drives a sandbox with the tests' support code.
import base from '../../jest.config.js';

export default {
  ...base.projects[0],
  displayName: 'record',
  rootDir: '../..',
  testMatch: ['<rootDir>/test/record/histories.ts'],
  testTimeout: 900_000,
};
