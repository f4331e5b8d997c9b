# The sequence labeller's templates. A line that names a column which the data lack is left out.
defaults: [common, _self_]

full:
  bits: 21
  emission:
    spelling:
      - label
      - token.{form,word,shape,prefix2,prefix3,prefix4,suffix1,suffix2,suffix3,suffix4} + label
      - token.{form,word,shape,prefix3,prefix4,suffix2,suffix3,suffix4} + label.type
      - token.common + label
      - token.case + token.usual[{-1,0,+1}] + label
    context:
      - token.{word,shape}[{-2,-1,+1,+2}] + label
      - token.suffix3[{-1,+1}] + label
      - token.word + token.word[{-1,+1}] + label
      - token.case + token.word[{-1,+1}] + label
      - token.case[-1] + token.case + token.case[+1] + label
      - token.shape + token.{shape,frequent}[{-1,+1}] + label
      - token.case + token.frequent[-1] + token.frequent[{-2,+1}] + label
      - token.case + token.frequent[+1] + token.frequent[+2] + label
      - token.{word,shape}[{-2,-1,+1,+2}] + label.type
      - token.{word,shape,case}[{-1,0,+1}] + label.place
    columns:
      - token.column1[{-2,-1,0,+1,+2}] + label
      - token.column1 + token.{column1,word}[{-1,+1}] + label
      - token.word + token.column1[{-1,0,+1}] + label
      - token.column1[-2] + token.column1[-1] + {token.column1,} + label
      - token.column1[+1] + token.column1[+2] + {token.column1,} + label
      - token.column1[-1] + token.column1 + token.column1[+1] + label
      - token.column2[{-1,0,+1}] + label
      - token.column3[{-1,0,+1}] + label
      - token.column4[{-1,0,+1}] + label
      - token.column5 + label
      - token.column6 + label
      - token.column7 + label
      - token.column8 + label
      - token.column9 + label
  transition:
    basic:
      - previous + label
      - previous.place + label.place
