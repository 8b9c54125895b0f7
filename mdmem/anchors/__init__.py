"""Places in code: naming them, knowing them again after edits, and the commits behind them."""
