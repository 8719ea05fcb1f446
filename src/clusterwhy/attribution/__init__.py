"""Which columns push a row into its cluster: a surrogate forest and exact tree SHAP."""
