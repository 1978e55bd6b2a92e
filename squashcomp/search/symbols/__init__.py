"""The encoder's choices for the symbol model."""
