"""The SQLite journal: the one record of bars, forecasts, trades and trainings."""
