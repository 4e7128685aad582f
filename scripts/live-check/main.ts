import Anthropic from '@anthropic-ai/sdk';
import { liveCheck } from './command.ts';

process.exitCode = await liveCheck(process.argv.slice(2), { connect: () => new Anthropic(), print: console.log });
