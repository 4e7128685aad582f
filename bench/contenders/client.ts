import Anthropic from '@anthropic-ai/sdk';
import { apiKey, baseURL, type World } from '../cell/world.ts';

export const clientFor = ({ fetch }: World): Anthropic =>
  new Anthropic({ apiKey, baseURL, fetch, openTelemetry: false });
