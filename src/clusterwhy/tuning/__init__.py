"""One search for depth and threshold, behind OrCHiD, PEDRO and CRASH."""
