# The function tagger's templates. `token` is the phrase's head word; see docs/features.md.
functions:
  bits: 21
  function:
    tree:
      - phrase + {parent, left, right, opening, closing, tag,} + function
      - phrase + parent + {grandparent, left, right, opening, closing, tag, governor_tag} + function
      - phrase + parent + left + {right, grandparent} + function
      - phrase + opening + closing + function
    words:
      - "{phrase,} + {token,first,last,object}.word + function"
      - phrase + {token,object}.{suffix3,shape} + function
      - phrase + parent + {token,first,governor}.word + function
      - phrase + governor.{word,prefix4} + {token.word, left, tag} + function
      - phrase + token.word + {object.word, object.shape, left, right, closing, governor_tag} + function
      - phrase + {first.word[-1], last.word[+1]} + {parent, token.word} + function
