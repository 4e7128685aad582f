/** Stands in for a payment provider, which remembers idempotency keys and outlives our process. */
export class Payments {
  readonly refunds: { order: string; idempotencyKey?: string }[] = [];

  async refund(order: string, idempotencyKey?: string): Promise<void> {
    if (idempotencyKey && this.refunds.some((refund) => refund.idempotencyKey === idempotencyKey)) return;
    this.refunds.push({ order, idempotencyKey });
  }
}
