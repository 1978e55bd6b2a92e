"""The symbol model: contexts offer candidates, and a small numeric model codes the rest."""
