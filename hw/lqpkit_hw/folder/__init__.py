"""The IP folder: everything that an FPGA engineer needs, without Python."""
