"""The repository: plain functions of a database connection."""
