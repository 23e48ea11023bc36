"""The simulators, each with the function that plays a script in it. Imported only when used."""

SIMULATORS = {
    "cxxrtl": "cxxrtl_bench:play",
    "amaranth": "amaranth_bench:play",
    "icarus": "cocotb_runner:play_icarus",
    "verilator": "cocotb_runner:play_verilator",
}
