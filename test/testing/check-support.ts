import { createAgent } from 'turnchart';
import { checkAgent, fakeApi, InvariantError } from 'turnchart/testing';
import { expect } from 'vitest';
import { MODEL } from '../support/agent.ts';

const { client } = fakeApi([]);

export const agentWith = (options) => createAgent({ client, model: MODEL, ...options });

/** The `InvariantError` with which a check must fail. */
export const failure = (options) =>
  checkAgent(options).then(
    () => expect.unreachable('the check passed'),
    (error) => (error instanceof InvariantError ? error : Promise.reject(error)),
  );

/** The choices of a failure's variant: each call by its tool, and each other move by its name. */
export const choicesOf = ({ variant }) =>
  variant.split('+').flatMap((choice) => {
    const [, name, value] = /^\d+\.(\w+)=?(.*)$/.exec(choice);
    return name === 'call' ? JSON.parse(decodeURIComponent(value)).map(([tool]) => tool) : name;
  });
