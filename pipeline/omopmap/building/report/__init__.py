"""The page that says what a build did. It holds counts, and no row."""
