export * as mender from './index.ts';
