"""A runner for Amber artifacts, written from SPEC.md."""
