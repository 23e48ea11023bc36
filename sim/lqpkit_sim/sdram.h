// What crosses between a bench and a memory in another library.
#include <cstdint>

struct MemoryWires {
  uint32_t arvalid, araddr, arid, rready;      // as a clock edge sees them
  uint32_t arready, rvalid, rid, rresp, rdata; // as it leaves them
};

typedef void MemoryEdge(void *memory, MemoryWires *wires);

int count_complaint(const char *format, ...);  // stands in for Verilator's printf
