"""The pages and their forms. The rules are `omopmap.review`'s; a route only calls them."""
