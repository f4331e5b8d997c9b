# What the transition parser sees of the tree of a parser before it, after Nivre and McDonald (2008).
full:
  move:
    hints:
      - span.guide + {ahead.guide, s1.tag + s0.tag, s0.guide_relation, s1.guide_relation,} + move
      - span.guide + s0.guide_right + s0r_count + {s0.tag,} + move
      - span.guide + s1.guide_right + s1r_count + move
      - "{s0,s1,b0}.guide_distance + {s1.tag + s0.tag,} + move"
      - s1.guide_distance + s0.guide_distance + move
  label:
    hints:
      - mod.guide_relation + {span.guide, head.guide_relation, head.tag,} + label
