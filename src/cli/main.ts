#!/usr/bin/env node
import { dispatch } from './commands.ts';
import { runProcess } from './process.ts';

await runProcess(() => dispatch(process.argv.slice(2)));
