"""Which columns put a row in its cluster: a surrogate forest and exact tree SHAP."""
