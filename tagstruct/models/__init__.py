"""Trained parsers as users meet them: loading, saving, parsing and explaining."""
