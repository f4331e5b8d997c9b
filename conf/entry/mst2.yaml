# @package _global_
# In the league: the second-order graph-based parser.
defaults:
  - override /model: mst2
