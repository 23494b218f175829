"""The routes. They handle HTTP only: the gate has admitted the caller, and the runtime does the work."""
