"""Runs compared in one HTML file, from the records in their folders."""
