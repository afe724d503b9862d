"""The units of work, the store that keeps their results, and the Redis ledger."""
