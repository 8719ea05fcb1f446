"""The immutable models that every method ends in: evaluate, simplify, score and print them."""
