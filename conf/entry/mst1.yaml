# @package _global_
# In the league: the first-order graph-based parser.
defaults:
  - override /model: mst1
