"""Raw text: its characters, layout, quotes and addresses, and the rules that split it into tokens."""
