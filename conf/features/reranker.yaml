# The rerankers' templates. docs/features.md defines the roles.
phrase_reranker:
  bits: 25
  phrase:
    weight:
      - "{last.tag[+1], last.frequent[+1], first.tag[-1], parent,} + category + span.length"
      - place.repeats + {category,}
      - place.branching + place.weight + {last.tag[+1], parent,} + category
      - span.{commas,verbs,conjunctions,nesting} + {parent, last.tag[+1],} + category
    edges:
      - first.{word,tag,shape}[{-1,+0}] + category
      - last.{word,tag,shape}[{+0,+1}] + category
      - first.{frequent,tag} + last.{frequent,tag} + category
      - first.{frequent,tag}[-1] + last.{frequent,tag}[+1] + category
      - first.tag[-1] + first.tag + last.tag + last.tag[+1] + category
      - first.{word,tag}[-1] + first.word + category
      - last.word + last.{word,tag}[+1] + category
      - first.word + last.word + category
      - first.tag[-2] + first.tag[-1] + first.tag + category
      - last.tag + last.tag[+1] + last.tag[+2] + category
    heads:
      - token.{word,tag} + governor.{word,tag} + parent + category
      - token.frequent + object.{word,suffix3,shape} + {governor.word, governor.suffix3,} + parent + category
      - token.frequent + governor.{prefix4,suffix3} + parent + category
    spelling:
      - "{first,last}.{usual,suffix3,prefix4,doubt} + parent + category"
      - first.{usual,suffix3,word}[-1] + parent + category
      - last.{usual,suffix3,word,prefix4}[+1] + parent + category
      - last.{shape,suffix3,tag} + last.{shape,suffix3}[+1] + category
      - first.{shape,suffix3} + last.{shape,suffix3} + category
      - first.word[-2] + first.word[-1] + category
      - first.word + first.word[+1] + category
      - last.word[-1] + last.word + category
      - last.word[+1] + last.word[+2] + category
      - "{first,last}.{word,tag} + span.length + parent + category"
      - first.tag[-1] + last.tag[+1] + span.length + parent + category
  rule:
    rules:
      - "{parent, token.tag, token.word,} + category + {rule, outline}"
      - grandparent + parent + category + {outline,}
      - "{first.tag[-1], first.frequent[-1], first.word, last.word, last.tag[+1], last.frequent[+1]} + category + outline"
      - token.{word,tag} + grandparent + parent + category
  child:
    ngrams:
      - "{place.side, grandparent, governor.tag, governor.word,} + parent + left + category"
      - parent + further + left + {right,} + category
      - parent + left + right + {token.frequent, grandparent, token.word,} + category
      - token.{word,tag} + {grandparent,} + parent + place.side + category
      - place.weight + place.left_weight + parent + left + category
    splits:
      - first.{word,tag,suffix2}[-1] + parent + left + category
      - first.{word,tag} + parent + left + category
      - first.{word,tag}[-1] + first.{word,tag} + parent
      - neighbour.{word,tag} + token.{word,tag} + parent
      - opening.{frequent,tag} + token.{frequent,tag} + parent + left + category
      - opening.frequent + last.{frequent,tag}[+1] + parent + category
      - neighbour.frequent + governor.{word,tag} + token.frequent + parent + category
    spelling:
      - token.{usual,doubt,suffix3,shape,prefix4} + parent + place.side + category
      - token.{suffix3,shape,usual} + neighbour.{suffix3,shape,usual} + parent
      - token.{word,suffix3} + governor.{word,suffix3} + parent + place.side
      - token.frequent + object.{word,suffix3} + neighbour.word + category
      - opening.frequent + first.frequent + parent + category
      - token.frequent + place.left_weight + parent + grandparent
  conjuncts:
    parallel:
      - parent + left + category + {likeness.rule, likeness.heads, likeness.lengths, likeness.firsts, likeness.lasts,}
      - "{parent, first.frequent[-1],} + likeness"
      - likeness.{rule,heads,lengths,firsts,lasts,category}
      - neighbour.{word,tag,suffix2,shape} + token.{word,tag,suffix2,shape}
      - opening.{frequent,tag} + first.{frequent,tag} + parent
      - closing.{shape,tag} + last.{shape,tag} + parent
      - opening.frequent[-1] + first.frequent[-1] + left + category
dependency_reranker:
  bits: 23
  label:
    support:
      - "{mod.tag, label.relation, span.distance,} + support.{pruner,pruner_head,parser,parser_head}"
      - "{span.guide,} + support.{pruner,pruner_head} + support.{parser,parser_head}"
      - "{mod.tag, head.tag, label, span.distance,} + span.guide"
      - head.tag + mod.tag + span.guide
      - mod.guide_relation + span.guide + label
    words:
      - head.{lemma,tag} + mod.{lemma,tag} + label
      - head.{morphology,feature1} + mod.{morphology,feature1} + head.tag + mod.tag
      - head.{lemma,tag,morphology} + mod.{morphology,feature1} + label
      - head.tag + mod.tag + {span.distance, span}
      - span.distance + label
  sibling:
    pairs:
      - "{head.tag, head.lemma, mod.tag, sibling.tag, span.length,} + previous + label"
      - head.tag + sibling.{tag,frequent} + mod.{tag,frequent} + label.direction
      - sibling.feature1 + mod.feature1 + previous + label
    triples:
      - "{head.tag,} + earlier + previous + label"
      - "{head.tag,} + second.tag + sibling.tag + mod.tag + label.direction"
  grandchild:
    pairs:
      - "{grand.tag, head.tag, mod.tag, head.lemma, mod.frequent, order,} + above + label"
      - grand.tag + head.tag + mod.{tag,frequent} + order
      - grand.lemma + mod.{frequent,feature1} + above.relation + label.relation
      - "{label.relation,} + order"
      - grand.feature1 + head.feature1 + mod.feature1 + label.relation
    siblings:
      - above + previous + label
      - grand.tag + head.tag + sibling.tag + mod.tag + label.direction
      - grand.tag + sibling.frequent + head.tag + label
  pair:
    any:
      - "{head.tag, head.lemma, head.morphology,} + beside.relation + label.relation"
      - "{span.length, span.commas + span.conjunctions,} + beside + label"
      - other.{feature1,morphology,frequent} + mod.{feature1,morphology,frequent} + beside.relation + label.relation
  valency:
    frames:
      - "{mod.tag, mod.lemma, mod.morphology, label.relation,} + frame"
      - "{mod.tag, mod.frequent, label, mod.tag + label.relation} + counts"
      - leftmost.{frequent,tag} + rightmost.{frequent,tag} + {mod.tag, label}
  crossing:
    arcs:
      - "{label, label.relation, mod.tag, mod.frequent, head.tag, span.length}"
      - label.relation + beside.relation
      - label + beside
      - head.tag + mod.tag + {beside.relation, other.tag, other_head.tag, label}
      - mod.frequent + beside.relation
      - span.{commas,verbs} + label.relation
  neighbours:
    heads:
      - mod.{tag,frequent}[-1] + mod.{tag,frequent} + bond
      - mod.feature1[-1] + mod.feature1 + bond
      - beside + label + bond
      - mod.tag[-1] + mod.tag + head.tag + other_head.tag + bond
