"""Rankings as plain data, with their exports and storage."""
