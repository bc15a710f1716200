"""A site's own language model, whose answers are one more piece of evidence for the matcher."""
