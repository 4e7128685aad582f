import { fakeApi } from 'turnchart/testing';

const refund = (cents: number) => [{ tool: 'refund', input: { sku: 'hat', cents } }];

/** A scripted model that tries every short cut. For the real one, export `new Anthropic()`. */
export const { client } = fakeApi([
  refund(2500), // before it knows the customer
  [{ tool: 'identify', input: { email: 'ada@example.com' } }],
  [{ tool: 'choose', input: { sku: 'socks' } }], // which cannot be returned
  [{ tool: 'choose', input: { sku: 'hat' } }],
  refund(2500), // before the customer has confirmed
  'The socks cannot be returned. Please press Confirm to return the hat.',
  refund(9900), // more than it cost
  refund(2500),
  refund(2500), // a second time
  'I have refunded $25 for the hat.',
]);
