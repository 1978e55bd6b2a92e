"""Why data compresses as it does: the bit ledger, the codes side by side, and plots."""
