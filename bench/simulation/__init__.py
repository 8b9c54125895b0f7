"""The parts of `bench/simulate.py`."""
