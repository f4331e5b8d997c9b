# The templates that prune the arcs and labels of a dependency parser.
arcs:
  bits: 22
  arc:
    words:
      - head.{lemma,fine} + distance
      - mod.{lemma,fine} + distance
      - head.{lemma,tag,fine} + mod.{lemma,tag,fine} + direction
      - head.{lemma,tag} + mod.tag + distance
      - head.tag + mod.lemma + distance
      - head.fine + mod.fine + distance
    context:
      - head.tag + between.tag + mod.tag + direction
      - head.tag + head.tag[{-1,+1}] + mod.tag[{-1,+1}] + mod.tag + direction
      - head.tag + {head,mod}.tag[{-1,+1}] + mod.tag + distance
      - head.tag + mod.tag + span
      - mod.tag + distance + nesting
      - head.fine + mod.fine + mod.frequent[-1] + direction
    morphology:
      - head.{tag,morphology} + mod.morphology + mod.tag + direction
      - head.tag + head.{morphology,feature1} + mod.tag + distance
      - head.tag + mod.tag + mod.feature1 + {head.feature1,} + distance
      - head.fine + mod.suffix2 + distance
labels:
  bits: 21
  label:
    words:
      - span.{distance,commas,conjunctions} + label
      - "{head,mod}.{lemma,fine,morphology} + label"
      - mod.{word,suffix3} + label
      - head.tag + mod.suffix2 + label
      - head.{tag,lemma} + mod.{tag,feature1} + label
      - head.tag + mod.lemma + label
      - head.fine + mod.fine + {distance,} + label
    context:
      - "{head,mod}.tag[{-1,+1}] + mod.tag + label"
      - mod.frequent[{-2,-1,+1}] + mod.tag + label
      - mod.tag[-1] + mod.tag[{-2,+1}] + head.tag + label
