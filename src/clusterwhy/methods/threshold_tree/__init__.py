"""Threshold trees: IMM, ExKMC, ExGreedy, ExShallow, and an annealed tree."""
