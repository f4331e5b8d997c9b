# The first-order dependency parser's templates. docs/features.md has the notation.
defaults: [tagger, morphology, arc_pruners, _self_]

full:
  bits: 23
  arc:
    # Table 1 of McDonald, Crammer and Pereira (2005), with and without direction and distance.
    unigrams:
      - head.{word,tag} + {distance,}
      - mod.{word,tag} + {distance,}
      - head.word + head.tag + {distance,}
      - mod.word + mod.tag + {distance,}
    bigrams:
      - head.word + head.tag + mod.word + mod.tag + {distance,}
      - head.{word,tag} + mod.word + mod.tag + {distance,}
      - head.word + head.tag + mod.{word,tag} + {distance,}
      - head.word + mod.word + {distance,}
      - head.tag + mod.tag + {distance,}
    between:
      - head.tag + between.tag + mod.tag + {distance,}
    surrounding:
      - head.tag + head.tag[{-1,+1}] + mod.tag[{-1,+1}] + mod.tag + {distance,}
    # Beyond the paper.
    lemmas:
      - head.{lemma,fine} + mod.{lemma,fine} + direction
      - head.fine + mod.fine + distance
    context:
      - head.tag + {head,mod}.{tag,frequent}[{-1,+1}] + mod.tag + direction
      - head.fine + {head,mod}.fine[{-1,+1}] + mod.fine + direction
      - head.tag + {head,mod}.tag[{-2,+2}] + mod.tag + direction
      - head.tag + mod.tag + span
      - mod.tag + distance + nesting
    morphology:
      - head.tag + head.{morphology,feature1,feature2} + mod.tag + mod.{morphology,feature1,feature2} + direction
      - head.tag + mod.tag + {head,mod}.{morphology,feature1} + distance
      - head.lemma + mod.tag + mod.feature1
      - head.fine + mod.{suffix2,suffix3} + distance
      - head.tag + mod.feature1 + {head,mod}.feature1[{-1,+1}] + direction
      - head.feature1 + between.feature1 + mod.feature1 + direction
  label:
    words:
      - "{distance, span,} + label"
      - "{head,mod}.{word,lemma,fine,morphology,feature1,feature2,feature3} + label"
      - head.{lemma,tag,fine} + mod.{lemma,tag,fine} + label
      - head.tag + mod.tag + distance + label
      - head.{lemma,tag,feature1,morphology} + mod.{feature1,morphology} + label
    context:
      - head.tag + head.tag[{-1,+1}] + label
      - mod.tag + mod.{tag,frequent}[{-1,+1}] + label
      - head.tag + mod.tag + {head,mod}.tag[{-1,+1}] + label
      - "{head,mod}.{word,morphology}[{-1,+1}] + label"
      - mod.tag + mod.{verb_before,verb_after,verbs_around} + label
    morphology:
      - mod.{suffix2,suffix3,suffix4} + {head.tag,} + label
      - mod.feature1 + mod.feature2 + head.tag + label
      - head.{feature2,feature3} + mod.feature1 + label
      - mod.feature1 + {head,mod}.{morphology,lemma}[+1] + label
      - head.{suffix2,suffix3} + mod.{tag,feature1} + label
      - mod.suffix2 + head.{lemma,morphology} + label
      - mod.{feature1,suffix2} + head.tag + span + label
      - mod.{feature1,word} + distance + label
      - mod.feature1 + head.tag + between.feature1 + label
