"""What can be said of clusters that are given: descriptions, names, profiles, fidelity, drift and the audit."""
