"""Agents, and the loop that runs them durably. Start at `decide.py`, then `driver.py`."""
