# The tagger's templates. docs/features.md has the notation.
defaults: [common, _self_]

tagger:
  bits: 21
  tag:
    spelling:
      - tag
      - token.{form,word,shape,prefix1,prefix2,prefix3,prefix4} + tag
      - token.{suffix1,suffix2,suffix3,suffix4,suffix5} + tag
    context:
      - token.{word,suffix3,shape,usual}[{-1,+1}] + tag
      - token.{word,usual}[{-2,+2}] + tag
      - token.word + token.word[{-1,+1}] + tag
      - token.case + {token.shape[-1], token.case[-1] + token.case[+1], token.suffix2} + tag
      - token.case + token.{suffix1,suffix3,word} + tag
      - token.{word,suffix2,shape} + token.usual[{-1,+1}] + tag
      - token.{suffix2,shape} + token.frequent[{-1,+1}] + tag
      - token.usual[-1] + token.usual[{-2,+1}] + tag
      - token.usual[+1] + token.usual[+2] + tag
retagger:
  bits: 20
  tag:
    spelling:
      - token.{form,word,shape,prefix1,prefix2,prefix3,suffix1,suffix2,suffix3,suffix4} + tag
      - token.tag + {token.doubt,} + tag
    context:
      - token.{word,tag}[{-2,-1,+1,+2}] + tag
      - token.{word,tag,suffix2} + token.tag[{-1,+1}] + tag
      - token.word + token.word[{-1,+1}] + tag
      - token.tag[-1] + token.tag[{-2,+1}] + tag
      - token.tag[+1] + token.tag[+2] + tag
      - token.tag[-1] + token.doubt[-1] + tag
      - token.tag[+1] + token.doubt[+1] + tag
      - token.case + token.shape[-1] + tag
      - token.{verb_before,verb_after} + token.tag + tag
