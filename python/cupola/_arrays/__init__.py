"""The array half of the cupola namespace: the array API standard, and NumPy's everyday extras."""
