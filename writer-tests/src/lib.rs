//! The recipes of `docs/writers.md`.
