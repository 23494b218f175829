"""The three wire formats. Each turns a request into bytes and a reply into a `Draft`, with no I/O."""
