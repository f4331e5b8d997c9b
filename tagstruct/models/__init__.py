"""The taggers, pruners and parsers, and how a trained cascade of them is saved and run."""
