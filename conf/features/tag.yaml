# The TAG parser's templates. docs/features.md has the notation.
defaults: [tagger, functions, _self_]

spines:
  bits: 21
  spine:
    basic:
      - token.{tag,word,suffix2} + spine
      - token.tag + token.{word,doubt,verb_before,verb_after,verb_word_before} + spine
      - token.tag + token.{tag,word}[{-2,-1,+1,+2}] + spine
      - token.word + token.{tag,word}[{-1,+1}] + spine
      - token.{tag,common} + token.tag[-1] + token.tag[+1] + spine
      - token.tag + token.tag[-1] + token.tag[-2] + {token.tag[-3],} + spine
      - token.{tag,common} + token.tag[+1] + token.tag[+2] + spine
      - token.tag + token.coarse[+1] + token.coarse[+2] + token.coarse[+3] + spine
      - token.{tag,word}[{-1,+1}] + spine
      - token.coarse + token.{marker_before,verbs_around} + spine
      - token.coarse + token.marker_before + token.verbs_around + spine
arcs:
  bits: 22
  arc:
    mcdonald:  # McDonald, Crammer and Pereira's (2005) table 1
      - head.{word,tag} + {direction,distance}
      - mod.{word,tag} + distance
      - head.{word,tag} + mod.{tag,word} + {direction,distance}
      - head.word + head.tag + mod.tag + direction
      - head.tag + mod.word + mod.tag + direction
      - head.tag + between.tag + mod.tag + direction
      - head.tag + head.tag[{-1,+1}] + mod.tag[{-1,+1}] + mod.tag + direction
    spines:
      - head.tag + {head,mod}.tag[{-1,+1}] + mod.tag + {direction,distance}
      - head.coarse + mod.coarse + span
      - mod.coarse + distance + nesting
      - head.spine + mod.spine + {direction,distance,span}
      - head.spine + between.spine + mod.spine + direction
      - head.{word,tag} + mod.spine + direction
      - head.spine + mod.{word,tag} + direction
      - head.spine + mod.spine + {head,mod}.tag[{-1,+1}] + direction
labels:
  bits: 21
  label:
    basic:
      - span.{distance,commas,conjunctions,verbs,nesting} + label
      - "{head,mod}.{word,tag,spine} + label"
      - head.{tag,word,spine} + mod.{tag,spine} + label
      - head.tag + mod.word + label
      - head.tag + mod.tag + distance + label
      - "{head,mod}.tag[{-1,+1}] + mod.tag + label"
      - head.tag[{-1,+1}] + head.tag + label
      - mod.tag[-1] + mod.tag[+1] + label
      - mod.{word,tag,spine} + label.top
      - head.spine + label.parent + label.child
full:
  bits: 23
  arc:
    basic:
      - head.{word,tag} + mod.{word,tag} + {direction,distance}
      - head.word + head.tag + mod.tag + direction
      - head.tag + mod.word + mod.tag + direction
      - head.tag + between.tag + mod.tag + direction
      - head.tag + head.tag[{-1,+1}] + mod.tag[{-1,+1}] + mod.tag + direction
      - head.tag + {head,mod}.tag[{-1,+1}] + mod.tag + direction
      - head.coarse + mod.coarse + span
      - mod.coarse + distance + nesting
  label:
    basic:
      - "{distance, commas, verbs, conjunctions, nesting, span,} + label"
      - "{head,mod}.{word,tag} + label"
      - "{head,mod}.{doubt,suffix2,shape,usual} + label"
      - head.{word,tag} + mod.{word,tag} + label
      - head.tag + mod.tag + distance + label
      - head.tag + head.tag[{-1,+1}] + label
      - mod.tag + mod.tag[{-1,+1}] + label
      - mod.word + mod.{word,tag}[+1] + label
      - head.coarse + mod.coarse + {head,mod}.coarse[{-1,+1}] + label
  spine:
    basic:
      - token.{tag,word,spine} + spine
      - token.tag + token.{word,doubt} + spine
      - token.{suffix3,shape,usual} + spine
      - token.tag + token.{tag,word}[{-1,+1}] + spine
      - token.word + token.tag[{-1,+1}] + spine
      - token.tag + token.tag[-1] + token.tag[{-2,+1}] + spine
      - token.tag + token.tag[+1] + token.tag[+2] + spine
  attachment:
    basic:
      - "{head.tag, mod.tag, mod.frequent,} + spine + label"
  fit:
    basic:
      - "{head.tag, mod.tag, head.word,} + spine + label"
  sibling:
    basic:
      - "{head.tag, head.word, mod.tag, sibling.tag, mod.word, sibling.word, span.length,} + previous + label"
      - head.tag + sibling.tag + mod.tag + {span.direction, label}
      - sibling.{word,tag} + mod.{word,tag} + span.direction
      - sibling.tag + mod.tag + distance
      - head.word + sibling.tag + mod.tag + span.direction
    coordination:
      - head.tag + mod.tag + sibling.frequent + label
      - head.{word,shape,suffix2} + mod.{word,shape} + sibling.coarse + span.direction
      - commas + conjunctions + previous + label
      - sibling.tag[{-1,+1}] + previous + label
  grandchild:  # the paper's grandparent
    basic:
      - "{head.tag, mod.tag, child.tag, head.word, mod.word, child.word,} + label + below"
      - head.tag + mod.tag + child.tag + label.direction + below.direction
      - head.{word,tag} + child.{word,tag} + label.direction + below.direction
      - head.{word,coarse} + mod.frequent + child.{word,coarse} + below.direction
      - head.{tag,word}[-1] + child.{tag,word} + label.top + below.direction
      - mod.frequent + child.{frequent,tag} + label + below.direction
      - head.frequent + mod.frequent + below
  edge:
    basic:
      - "{edge,beyond}.{word,tag} + span.direction + {label, label.top}"
      - edge.tag + beyond.tag + span.direction + label
      - edge.tag + beyond.{tag,frequent} + span.direction + label.top
      - mod.tag + beyond.tag + span.direction + label.top
      - distance + label
      - nesting + span.direction + label.top
      - commas + beyond.tag + span.direction + label.top
    context:
      - edge.tag + edge.tag[{-1,+1}] + span.direction + label.top
      - beyond.tag + beyond.tag[{-1,+1}] + span.direction + label.top
      - "{edge,beyond}.{suffix2,shape} + span.direction + label.top"
      - head.tag + {edge,beyond}.tag + span.direction + label
      - mod.frequent + {edge,beyond}.{tag,frequent} + span.direction + label.top
      - edge.spine + beyond.spine + span.direction + label.top
