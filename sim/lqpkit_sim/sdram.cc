// Clocks the Verilated `Sdram` block for sdram.py and for bench.cc. Every file follows sdram.h.
#include "Vsdram.h"
#include "Vsdram___024root.h"

#define EXPORT extern "C" __attribute__((visibility("default")))
#define BANK(n) chip->top.rootp->sdram__DOT__controller__DOT__chip_bank##n.data()

static thread_local int64_t complaints;
int count_complaint(const char *, ...) { return ++complaints, 0; }

struct Chip {
  VerilatedContext context;
  Vsdram top{&context};
  int64_t broken_timings = 0;

  // Returns whether the edge took a word to load.
  bool edge() {
    top.clk = 0, top.eval();
    bool taken = top.load___05Fvalid && top.load___05Fready;
    top.clk = 1, top.eval();
    broken_timings += complaints, complaints = 0;
    return taken;
  }
};

EXPORT Chip *open_chip() { return new Chip; }
EXPORT void close_chip(Chip *chip) { delete chip; }
EXPORT int64_t broken_timings(Chip *chip) { return chip->broken_timings; }

EXPORT uint16_t *bank_words(Chip *chip, int64_t bank) {
  uint16_t *banks[] = {BANK(0), BANK(1), BANK(2), BANK(3)};
  return banks[bank];
}

// Writes through the load port, and returns whether that ended within `patience` clocks.
EXPORT int load_words(Chip *chip, const uint16_t *words, int64_t first, int64_t count, int64_t patience) {
  Vsdram &top = chip->top;
  top.axi___05Farvalid = top.axi___05Frready = 0;
  for (int64_t sent = 0; sent < count || !top.loaded; sent += chip->edge()) {
    if (!patience--) return 0;
    top.load___05Fvalid = sent < count;
    if (sent < count) top.load___05Fpayload = (first + sent) | uint64_t(words[sent]) << ADDRESS_BITS;
  }
  top.load___05Fvalid = 0;
  return 1;
}

EXPORT void clock_edge(Chip *chip, MemoryWires *wires) {
  Vsdram &top = chip->top;
  top.axi___05Farvalid = wires->arvalid, top.axi___05Faraddr = wires->araddr;
  top.axi___05Farid = wires->arid, top.axi___05Frready = wires->rready;
  chip->edge();
  wires->arready = top.axi___05Farready, wires->rvalid = top.axi___05Frvalid;
  wires->rid = top.axi___05Frid, wires->rresp = top.axi___05Frresp, wires->rdata = top.axi___05Frdata;
}
