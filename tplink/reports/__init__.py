"""A ranking as one web page that can be handed to a colleague."""
