"""Direct tables in external memory: the image, the cache, the AXI4 read master and an SDRAM."""
