"""The MetaTrader 5 terminal as a feed. It is only ever read."""
