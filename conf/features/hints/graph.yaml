# What mst1 and mst2 see of the tree of a parser before them, after Nivre and McDonald (2008).
full:
  arc:
    hints:
      - "{head.tag, mod.tag, head.tag + mod.tag, mod.guide_relation, span.distance,} + span.guide"
      - mod.guide_distance + mod.tag + span.guide
      - mod.guide_tag + head.tag + mod.tag
  label:
    hints:
      - "{mod.guide_relation, mod.tag,} + span.guide + label"
      - mod.guide_relation + {head.guide_relation, head.tag,} + label
