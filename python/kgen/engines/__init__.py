"""Ops with the names, arguments and conventions of inference engines. See docs/engines.md."""
