# The second-order dependency parser adds these to the first-order one's templates.
defaults: [mst1, _self_]

full:
  sibling:
    basic:
      - "{head.tag, head.lemma, mod.tag, sibling.tag, mod.lemma, sibling.lemma, span.length,} + previous + label"
      - head.tag + sibling.tag + mod.tag + {span.direction, label}
      - head.fine + sibling.fine + mod.fine + span.direction
      - sibling.{lemma,tag} + mod.{lemma,tag} + span.direction
      - sibling.tag + mod.tag + distance
      - head.lemma + sibling.tag + mod.tag + span.direction
      - sibling.feature1 + mod.feature1 + head.tag + span.direction
      - sibling.{morphology,feature1} + mod.feature1 + previous + label
  grandchild:
    basic:
      - "{head.tag, mod.tag, child.tag, head.lemma, mod.lemma, child.lemma, mod.fine,} + label + below"
      - head.tag + mod.tag + child.{tag,lemma} + label.direction + below.direction
      - head.fine + mod.fine + child.fine + label.direction + below.direction
      - head.{lemma,tag} + child.{lemma,tag} + label.direction + below.direction
      - head.lemma + mod.{lemma,tag} + child.frequent + below.direction
      - child.feature1 + {head.tag,head.lemma,mod.feature1} + label + below
  edge:
    basic:
      - "{edge,beyond}.{word,tag} + span.direction + label"
      - edge.tag + beyond.tag + span.direction + {label, mod.tag}
      - mod.tag + beyond.frequent + span.direction
      - head.{lemma,tag} + edge.frequent + span.direction + label.direction
      - distance + label
      - nesting + span.direction + mod.tag
