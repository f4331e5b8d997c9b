"""Structured prediction for parsing in PyTorch."""
