"""The finders: each says whether a transform suits a plane, and with what parameters."""
