"""Replacements for torch-struct's classes, with their layouts, defaults and attributes.

Each takes `lengths`, the number of words in each sentence, and most take `args`, which is unused there too.
"""
