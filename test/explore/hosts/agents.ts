import { createAgent } from 'turnchart';
import { fakeApi } from 'turnchart/testing';
import { MODEL } from '../../support/agent.ts';

export const agentOn = (client = fakeApi([]).client, options = {}) => createAgent({ client, model: MODEL, ...options });

export const isAnswer = ({ event }) => event.output.stopReason === 'end_turn';
