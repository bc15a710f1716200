"""Reading a vocabulary as Athena gives it, and telling when it has been damaged since."""
