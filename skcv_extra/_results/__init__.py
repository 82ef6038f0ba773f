"""What the entry points return, and how it prints."""
