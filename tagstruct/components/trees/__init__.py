"""Components that start from whole trees: to rerank them, to guide another parser, or to label phrases."""
