"""Cell histograms: rows of codes wait in RAM, and engines count them strip by strip."""
