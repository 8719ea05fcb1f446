"""The rule model that every method ends in: apply, simplify, score and word rules."""
