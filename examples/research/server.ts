// An MCP server with 150 tools: one for each of 15 measures in each of 10 cities. Its numbers are made up.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import * as z from 'zod';

const MEASURES =
  'rainfall sunshine wind humidity snow fog frost heat ozone pollen noise traffic rents wages tourism'.split(' ');
const CITIES = 'athens berlin dublin lisbon madrid oslo paris prague rome vienna'.split(' ');

const server = new McpServer({ name: 'city-statistics', version: '1.0.0' });
for (const [row, measure] of MEASURES.entries()) {
  for (const [column, city] of CITIES.entries()) {
    server.registerTool(
      `${measure}_${city}`,
      { description: `The yearly index of ${measure} in ${city}`, inputSchema: { year: z.int() } },
      ({ year }) => ({ content: [{ type: 'text', text: String(50 + (((row + 1) * (column + 1) * year) % 50)) }] }),
    );
  }
}
await server.connect(new StdioServerTransport());
