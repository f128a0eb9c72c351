"""Reading tables: delimited text, workbooks, ARFF and NumPy archives."""
