"""Messages, events, state, outcomes and errors. Nothing here does I/O."""
