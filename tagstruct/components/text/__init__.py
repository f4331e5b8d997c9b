"""Components that read text: the tokeniser, and the encoder that gives words their vectors."""
