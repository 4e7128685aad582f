import * as ai from 'ai';
import * as ui from 'turnchart/ui';
import { chatSuite } from './chat-suite.ts';

chatSuite(ai, ui);
