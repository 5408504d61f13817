"""The parts of pycuda.driver, which _driver.py gathers."""
