"""The SMAT paper's experiment: pair classification on a random split of OMAP."""
