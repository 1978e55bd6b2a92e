"""Free: all that an encoder chooses. The choices are stored, so no decoder comes here."""
