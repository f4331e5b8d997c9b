# The parser's own best tree is the result.
{}
