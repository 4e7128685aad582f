import { createAgent, defineTool } from 'turnchart';
import * as z from 'zod';
import { api } from './model.ts';

const setTheme = defineTool({
  name: 'set_theme',
  description: "Change this page's colours",
  input: z.object({ theme: z.enum(['light', 'dark']) }),
  needsApproval: true,
  run({ theme }) {
    document.documentElement.style.colorScheme = theme;
    return `The page is now ${theme}.`;
  },
});

export const agent = createAgent({ client: api.client, model: 'claude-sonnet-5-6', tools: [setTheme] });
