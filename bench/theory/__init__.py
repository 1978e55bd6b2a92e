"""The two papers' claims, reproduced in ideal lengths and in the range coder's real output."""
