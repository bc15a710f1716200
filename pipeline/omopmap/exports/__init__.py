"""Write a mapping in the formats that people and tools read."""
