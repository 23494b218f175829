"""The built-in suites of `kaopu eval`, each beside its sandbox."""
