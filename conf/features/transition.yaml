# The transition parser's templates. docs/features.md has the notation and the roles.
defaults: [tagger, morphology, _self_]

full:
  bits: 23
  move:
    # Tables 1 and 2 of Zhang and Nivre (2011). Their arcs join s0 and b0, and ours s1 and s0.
    words:
      - "{s1,s0,b0,b1}.{word,tag} + move"
      - s1.word + s1.tag + move
      - s0.word + s0.tag + move
    pairs:
      - s1.{lemma,tag} + s0.{lemma,tag} + move
      - s1.word + s1.tag + s0.tag + move
      - s1.tag + s0.word + s0.tag + move
      - s0.{lemma,tag} + b0.{lemma,tag} + move
    triples:
      - s1.tag + s0.tag + {b0,s2,s1l,s1r,s0l,s0r}.tag + move
      - s0.tag + b0.tag + b1.tag + {s1.tag, b2.tag,} + move
      - s1.tag + s0.tag + b0.tag + s2.tag + move
    distance:
      - "{s1,s0}.{lemma,tag} + span.distance + move"
      - s1.tag + s0.tag + {span.distance, span} + move
    valency:
      - s1.{lemma,tag} + {s1l_count, s1r_count} + move
      - s0.{lemma,tag} + {s0l_count, s0r_count} + move
    dependents:
      - "{s1l,s1r,s0l,s0r}.word + move"
      - s1.tag + s1l_label + s1l2_label + move
      - s1.tag + s1r_label + s1r2_label + move
      - s0.tag + s0l_label + s0l2_label + move
      - s0.tag + s0r_label + s0r2_label + move
      - s1.tag + s0.tag + {s1l_label, s1r_label, s0l_label, s0r_label} + move
    label sets:
      - s1.{lemma,tag} + {s1l_set, s1r_set} + move
      - s0.{lemma,tag} + {s0l_set, s0r_set} + move
    # Beyond the paper.
    fine tags:
      - s1.fine + s0.fine + {b0.fine, s2.fine, b0.frequent,} + move
      - s0.fine + b0.fine + {b1.fine,} + move
    markers:
      - s1.{lemma,tag} + s0l.word + s0.tag + move
      - s1l.frequent + s0l.frequent + s1.tag + s0.tag + move
      - s1.tag + s0.tag + s0l_label + {b0.tag, s0l2_label, s1l_label, s1r_label} + move
      - s1.tag + s0.tag + s0l_set + {s1l_set, s1r_set} + move
      - s2.{tag,lemma} + s0l.frequent + s0.tag + move
      - s0.tag + s0l_label + b0.frequent + {b1.tag,} + move
    siblings:
      - s1.{lemma,feature1} + s0l.{lemma,feature1} + s0.tag + move
      - s0.{lemma,feature1} + s1r.{lemma,feature1} + s1.tag + move
    context:
      - s1.tag + s0.tag + {s1,s0}.tag[{-1,+1}] + move
      - s1.tag + s0.tag + s0l_edge.{frequent,tag}[{-1,+0}] + move
      - s1.tag + s0.tag + b0.{verb_after,verbs_around} + move
      - s0.tag + b0.tag + {ahead.distance, last, b0.verb_after} + move
      - s1.tag + s0.tag + last + span.direction + move
    morphology:
      - "{s1,s0,b0}.{morphology,suffix2} + move"
      - s1.{morphology,feature1} + s0.{morphology,feature1} + move
      - s1.tag + s0.tag + s1.feature1 + s0.feature1 + {b0.tag, span.distance,} + move
      - s1.tag + s0.tag + {s1,s0}.{morphology,feature2} + move
      - s0.{morphology,feature1} + b0.{morphology,feature1} + move
      - s0.tag + s0.feature1 + b0.tag + b1.{tag,feature1} + move
      - s1.lemma + s0.feature1 + move
      - s1.feature1 + s0.lemma + move
      - s1.{fine,feature1} + s0.{fine,feature1} + {s0l_set, s1l_set} + move
      - s1.suffix2 + s0.{tag,suffix2} + move
      - s1.tag + s0.suffix2 + move
      - s2.{tag,feature1} + s1.feature1 + s0.feature1 + move
  label:
    words:
      - "{head,mod}.{lemma,fine,morphology} + label"
      - mod.{word,suffix3} + label
      - head.{lemma,tag} + mod.{lemma,tag,feature1} + label
      - head.fine + mod.fine + {span.distance,} + label
      - head.tag + mod.suffix2 + label
      - head.{morphology,feature1} + mod.morphology + label
      - span + label
    dependents:
      - "{head.tag, head.lemma, mod.lemma} + modl.word + label"
      - head.tag + mod.tag + {modl_set, modr_set, headl_set, headr_set} + label
      - mod.tag + modl_label + modl2_label + label
      - mod.tag + {headl_label, headr_label} + label
      - mod.feature1 + {headl_set, headr_set} + label
      - "{modr, modl2, headl, headr}.word + label"
    context:
      - mod.tag + {modl_edge.frequent[-1], modr_edge.frequent[+1], s2.tag, b0.tag} + label
      - head.tag + mod.tag + {head,mod}.tag[{-1,+1}] + label
