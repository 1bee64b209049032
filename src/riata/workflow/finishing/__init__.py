"""Measuring and summarising a tuned model."""
