"""One job or a sweep of them, and what each leaves in its folder."""
