import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export type Order = { order: number; item: string; dollars: number; isRefunded: boolean; supplierCost: number };

/** Your order system and your payment provider. */
export interface Shop {
  orderOf(customer: string): Order;
  /** Throws if the order has been refunded. A workflow governs one conversation, and a customer can open another. */
  refund(order: number, dollars: number): void | Promise<void>;
}

/** A shop in which each customer has bought one kettle, and each refund is a file in a folder. */
export function folderShop(folder: string): Shop {
  const receipt = (order: number): string => join(folder, `refund-${order}`);
  return {
    orderOf(customer) {
      const order = 10_000 + [...customer].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 90_000, 0);
      return { order, item: 'copper kettle', dollars: 89, isRefunded: existsSync(receipt(order)), supplierCost: 31 };
    },
    refund(order, dollars) {
      writeFileSync(receipt(order), String(dollars), { flag: 'wx' });
      console.log(`Refunded $${dollars} for order ${order}`);
    },
  };
}
