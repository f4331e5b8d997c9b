# Feature templates of the TAG parser, by stage and by type of part. docs/features.md has the notation.
tag_classes:
  verb: "[Vv].*|MD|AUX|AD[ILT]"
  comma: ",|:|PUNCT|PU|PUNT.*|\\$,|Fc"
  conjunction: "CC|C?CONJ|KON|LOT|cc"
lexicon: {common: 3, frequent: 20}

tagger:
  bits: 21
  templates:
    tag:
      - tag
      - token.{form,word,shape,prefix1,prefix2,prefix3,prefix4} + tag
      - token.{suffix1,suffix2,suffix3,suffix4,suffix5} + tag
      - token.{word,suffix3,shape,usual}[{-1,+1}] + tag
      - token.{word,usual}[{-2,+2}] + tag
      - token.word + token.word[{-1,+1}] + tag
      - token.case + {token.shape[-1], token.case[-1] + token.case[+1], token.suffix2} + tag
retagger:
  bits: 20
  templates:
    tag:
      - token.{form,word,shape,prefix1,prefix2,prefix3,suffix1,suffix2,suffix3,suffix4} + tag
      - token.tag + {token.doubt,} + tag
      - token.{word,tag}[{-2,-1,+1,+2}] + tag
      - token.{word,tag,suffix2} + token.tag[{-1,+1}] + tag
      - token.word + token.word[{-1,+1}] + tag
      - token.tag[-1] + token.tag[{-2,+1}] + tag
      - token.tag[+1] + token.tag[+2] + tag
      - token.tag[-1] + token.doubt[-1] + tag
      - token.tag[+1] + token.doubt[+1] + tag
      - token.case + token.shape[-1] + tag
      - token.{verb_before,verb_after} + token.tag + tag
spines:
  bits: 21
  templates:
    spine:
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
  templates:
    arc:
      # McDonald, Crammer and Pereira's (2005) table 1.
      - head.{word,tag} + {direction,distance}
      - mod.{word,tag} + distance
      - head.{word,tag} + mod.{tag,word} + {direction,distance}
      - head.word + head.tag + mod.tag + direction
      - head.tag + mod.word + mod.tag + direction
      - head.tag + between.tag + mod.tag + direction
      - head.tag + head.tag[{-1,+1}] + mod.tag[{-1,+1}] + mod.tag + direction
      # Back-offs, the best spines, and what lies between.
      - head.tag + {head,mod}.tag[{-1,+1}] + mod.tag + {direction,distance}
      - head.coarse + mod.coarse + span
      - head.spine + mod.spine + {direction,distance,span}
      - head.spine + between.spine + mod.spine + direction
      - head.{word,tag} + mod.spine + direction
      - head.spine + mod.{word,tag} + direction
      - head.spine + mod.spine + {head,mod}.tag[{-1,+1}] + direction
labels:
  bits: 21
  templates:
    label:
      - span.{distance,commas,conjunctions,verbs} + label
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
  templates:
    arc:
      - head.{word,tag} + mod.{word,tag} + {direction,distance}
      - head.word + head.tag + mod.tag + direction
      - head.tag + mod.word + mod.tag + direction
      - head.tag + between.tag + mod.tag + direction
      - head.tag + head.tag[{-1,+1}] + mod.tag[{-1,+1}] + mod.tag + direction
      - head.tag + {head,mod}.tag[{-1,+1}] + mod.tag + direction
      - head.coarse + mod.coarse + span
    label:
      - "{distance, commas, verbs, conjunctions, span,} + label"
      - "{head,mod}.{word,tag} + label"
      - head.{word,tag} + mod.{word,tag} + label
      - head.tag + mod.tag + distance + label
      - head.tag + head.tag[{-1,+1}] + label
      - mod.tag + mod.tag[{-1,+1}] + label
      - mod.word + mod.{word,tag}[+1] + label
      - head.coarse + mod.coarse + {head,mod}.coarse[{-1,+1}] + label
    spine:
      - token.{tag,word,spine} + spine
      - token.tag + token.{word,doubt} + spine
      - token.tag + token.{tag,word}[{-1,+1}] + spine
      - token.word + token.tag[{-1,+1}] + spine
      - token.tag + token.tag[-1] + token.tag[{-2,+1}] + spine
      - token.tag + token.tag[+1] + token.tag[+2] + spine
    attachment:
      - "{head.tag, mod.tag, mod.frequent,} + spine + label"
    fit:
      - "{head.tag, mod.tag, head.word,} + spine + label"
    sibling:
      - "{head.tag, head.word, mod.tag, sibling.tag, mod.word, sibling.word, span.length,} + previous + label"
      - head.tag + sibling.tag + mod.tag + {direction, label}
      - sibling.{word,tag} + mod.{word,tag} + direction
      - sibling.tag + mod.tag + distance
      - head.word + sibling.tag + mod.tag + direction
    grandchild:
      - "{head.tag, mod.tag, child.tag, head.word, mod.word, child.word,} + label + below"
      - head.tag + mod.tag + child.tag + label.direction + below.direction
      - head.{word,tag} + child.{word,tag} + label.direction + below.direction
      - head.{word,coarse} + mod.frequent + child.{word,coarse} + below.direction
    edge:
      - "{edge,beyond}.{word,tag} + direction + {label, label.top}"
      - edge.tag + beyond.tag + direction + label
      - edge.tag + beyond.{tag,frequent} + direction + label.top
      - mod.tag + beyond.tag + direction + label.top
      - distance + label
      - commas + beyond.tag + direction + label.top
