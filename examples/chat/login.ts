import type { Context } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';

const NAMES = ['Ada', 'Bram', 'Chioma', 'Dev', 'Elif', 'Farid', 'Greta', 'Hiro'];

/** Stands in for your customer login: each browser becomes a customer, whose id is a name and a secret. */
export function customerOf(c: Context): string {
  const known = getCookie(c, 'customer');
  if (known && /^\w+-[\w-]+$/.test(known)) return known;
  const customer = `${NAMES[Math.floor(Math.random() * NAMES.length)]}-${crypto.randomUUID()}`;
  setCookie(c, 'customer', customer, { httpOnly: true, sameSite: 'Lax' });
  return customer;
}

export function nameOf(customer: string): string {
  return customer.slice(0, customer.indexOf('-'));
}
