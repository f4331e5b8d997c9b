"""Components that find a tree: by a chart over what the pruners leave, or by a sequence of moves."""
