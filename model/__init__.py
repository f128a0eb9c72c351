"""The networks, their arithmetic, the estimators and the model file."""
