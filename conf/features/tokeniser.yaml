# The tokeniser's templates. `token` is a fragment in `join`, and a token in the others; see docs/raw-text.md.
tokeniser:
  bits: 20
  join:
    pair:
      - token.space + {token.word, token.shape, token.kind,} + {token.word[+1], token.shape[+1], token.kind[+1],}
      - token.space + token.{usual,suffix2,size} + token.{frequent,usual}[+1]
      - token.space + token.frequent + token.{size,prefix2}[+1] + token.space[+1]
      - token.space + token.shape + token.size + token.shape[+1] + {token.size[+1],}
    context:
      - token.space + token.{word,shape,usual,kind}[-1] + token.space[-1] + token.{word,shape} + {token.shape[+1],}
      - token.space + token.{word,shape} + token.space[+1] + token.{word,shape,usual}[+2] + token.shape[+1]
      - token.space + token.word[+1] + token.space[+1] + token.{word,shape,usual,kind}[+2]
      - token.space + token.{word,shape}[-1] + token.space[-1] + token.word + token.word[+1]
      - token.space + token.word[-1] + token.space[-1]
      - token.space + token.word[+2] + token.space[+1]
      - token.space + token.shape[-2] + token.space[-2] + token.shape[-1] + token.space[-1] + token.shape + token.shape[+1]
      - token.space + token.shape + token.shape[+1] + token.space[+1] + token.shape[+2] + token.space[+2] + token.shape[+3]
      - token.space + token.shape[-1] + token.space[-1] + token.shape + token.shape[+1] + token.space[+1] + token.shape[+2]
    abbreviation:
      - token.standing + token.space + token.frequent[+1] + token.space[+1] + token.{case,standing}[+2] + {token.capitals,token.case,}
      - token.standing + token.case + token.size + token.space + token.frequent[+1] + token.case[+2] + {token.standing[+2],}
      - token.case + token.space + token.frequent[+1] + token.space[+1] + token.case[+2] + token.capitals + {token.usual[+2],}
      - token.standing + token.case + token.frequent[+1] + token.{usual,case}[-1] + token.case[+2]
      - token.standing + token.known_across + token.frequent[+1] + token.space[+1] + token.case[+2]
    known:
      - token.space + token.known_across + {token.word, token.word[+1], token.shape + token.shape[+1],}
      - token.space + token.known_end + token.known_start[+1] + {token.known_across,}
      - token.space + token.known_end + token.word[+1]
      - token.space + token.known_start[+1] + token.word
  end:
    pair:
      - token.space + token.{word,shape,usual,suffix1}
      - token.{form,shape,usual}[+1]
      - token.{frequent,kind,usual} + token.{form,usual}[+1] + token.case[+1]
      - token.{frequent,shape,usual} + token.space + token.{case,shape}[+1] + {token.space[+1],}
    context:
      - token.{word,shape,usual}[-1] + token.frequent + token.case[+1]
      - token.frequent[-1] + token.space[-1] + token.frequent + token.space + token.frequent[+1] + token.space[+1]
      - token.{frequent,kind} + token.case[+1] + token.{frequent,usual}[+1] + token.{frequent,usual,case}[+2]
      - token.case[+1] + token.usual[+1] + token.usual[+2] + token.usual[+3]
      - token.case[-1] + token.case + token.case[+1] + token.case[+2] + {token.case[-2], token.case[+3],}
      - token.{word,shape}[-2] + token.shape[-1] + token.shape + token.case[+1]
    habits:
      - token.register + token.{frequent,case} + token.case[+1] + {token.capitals,token.so_far,}
      - token.register + token.case + token.case[+1] + token.{usual,standing}[+1]
      - token.{frequent,standing} + token.space + token.case[+1] + token.capitals
      - token.standing + token.case + token.case[+1] + token.{standing,usual}[+1]
      - token.suffix1 + token.case[+1] + token.{standing,usual}[+1]
      - token.so_far + token.case + token.case[+1] + {token.usual[+1],token.case[+2],token.frequent,}
      - token.case + token.shape[+1] + token.space[+1] + token.frequent[+2] + token.space[+2]
      - token.suffix1 + token.frequent[-1] + token.standing[{+2,+3,+4}]
  pause:
    words:
      - token.{word,usual,suffix2} + {token.usual[+1],}
      - token.{word,usual}[+1] + {token.case[+1],token.word,token.word[+2],token.usual[+2],}
      - token.usual[-1] + token.{usual,frequent} + {token.usual[+1],}
      - token.usual + token.{usual,frequent}[+1] + token.usual[+2] + {token.usual[+3],}
      - token.usual[-2] + token.usual[-1] + token.usual
      - token.word[-1] + token.word
      - token.{word,usual}[{-1,+2}]
      - token.case + token.case[+1] + token.case[+2]
  split:
    token:
      - "{token.form, token.word, token.shape, token.usual, token.size,} + rule"
      - token.{prefix2,prefix3,suffix1,suffix2,suffix3,suffix4} + rule
      - "{token.frequent, stem.is_word,} + rule.sort"
      - stem + rule
      - stem.is_word + rule
    context:
      - token.{word,usual,suffix2}[{-1,+1}] + rule
      - token.{word,usual}[{-2,+2}] + rule
      - token.word + token.usual[{-1,+1}] + rule
      - token.usual[-2] + token.usual[-1] + rule
