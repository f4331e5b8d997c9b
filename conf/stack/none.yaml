# No other parser guides this one.
{}
