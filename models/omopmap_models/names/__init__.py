"""The encoders of concepts' names and of local codes: MiniLM, as it is and trained."""
