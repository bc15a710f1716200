"""What all routes share: who is asking, what they may do, and how a page is made."""
