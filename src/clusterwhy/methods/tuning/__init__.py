"""OrCHiD, PEDRO and CRASH, and the one search behind them."""
