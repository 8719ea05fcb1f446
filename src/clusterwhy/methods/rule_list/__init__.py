"""The rule list as a scikit-learn classifier."""
