// Costs are rounded only to be shown. The exact digits are in a title, and in the exports.

export const dollars = (amount) => Number(amount).toLocaleString("en-US", {
  style: "currency", currency: "USD", ...(amount > 0 && amount < 1 ? { minimumSignificantDigits: 2, maximumSignificantDigits: 3 } : {}),
});

// known is what a cost is at least.
export const known = ({ amount, at_least }) => Number(amount ?? at_least ?? 0);

export const costWords = (cost) => (cost.amount != null ? dollars(cost.amount) : known(cost) ? `over ${dollars(cost.at_least)}` : "unknown");

export const addCosts = (a, b) => ({ [a.amount == null || b.amount == null ? "at_least" : "amount"]: known(a) + known(b) });
