"""PoWareMatch (Shraga and Gal, 2021): judges a history of decisions."""
