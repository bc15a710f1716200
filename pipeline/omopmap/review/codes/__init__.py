"""Codes in review: which are asked, their cards, their answers and the value maps they make."""
