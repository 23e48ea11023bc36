// The memory behind `m_axi`, for bench.cc. `FixedMemory` of memory.py is its twin, clock for clock.
#include <deque>

// Shared with compiled_memory.py, which fills in the image when `store` is called.
struct MemorySetup {
  void (*store)(int64_t image, int64_t base);
  MemoryEdge *sdram_edge;  // if set, the simulated SDRAM answers instead
  void *sdram;
  const uint8_t *image;
  int64_t size, base, latency, interval;
};

#if MEMORY_BYTES
struct Memory {
  struct Answer { int64_t due; uint32_t id, response, data[(MEMORY_BYTES + 3) / 4]; };
  std::deque<Answer> answers;
  MemoryWires wires = {};
  int64_t next_address = 0, failures = 0;

  void store(MemorySetup &setup, int64_t image, int64_t base) {
    setup.store(image, base);
    wires.arvalid = wires.rready = 0;
    if (setup.sdram_edge) setup.sdram_edge(setup.sdram, &wires);  // to see where loading left it
  }

  void reset() { if (!answers.empty()) answers.clear(), wires.rvalid = 0; }

  void drive(Top &top, MemorySetup &setup, int64_t clock, uint32_t pauses) {
    if (setup.sdram_edge) {
      put(top.p_m__axi__rdata, wires.rdata);
    } else {
      wires.arready = clock >= next_address && !(pauses >> PAUSE_ADDRESSES & 1);
      if (!wires.rvalid && !(pauses >> PAUSE_DATA & 1) && !answers.empty() && answers[0].due <= clock) {
        wires.rvalid = 1, wires.rid = answers[0].id, wires.rresp = answers[0].response;
        put_words(top.p_m__axi__rdata, answers[0].data);
      }
    }
    put(top.p_m__axi__arready, wires.arready);
    put(top.p_m__axi__rvalid, wires.rvalid);
    put(top.p_m__axi__rid, wires.rid);
    put(top.p_m__axi__rresp, wires.rresp);
    put(top.p_m__axi__rlast, 1);
  }

  // Whether anything moved.
  bool sample(Top &top, MemorySetup &setup, int64_t clock) {
    wires.arvalid = low(top.p_m__axi__arvalid), wires.araddr = low(top.p_m__axi__araddr);
    wires.arid = low(top.p_m__axi__arid), wires.rready = low(top.p_m__axi__rready);
    bool asked = wires.arvalid && wires.arready, answered = wires.rvalid && wires.rready;
    if (setup.sdram_edge) {
      setup.sdram_edge(setup.sdram, &wires);
    } else {
      if (asked) next_address = clock + setup.interval, answers.push_back(read(setup, clock));
      if (answered) answers.pop_front(), wires.rvalid = 0;
    }
    return asked || answered;
  }

  Answer read(MemorySetup &setup, int64_t clock) {
    Answer answer = {clock + setup.latency, wires.arid};
    int64_t offset = wires.araddr - setup.base;
    if (failures) failures--, answer.response = SLVERR;
    else if (offset < 0 || offset + MEMORY_BYTES > setup.size) answer.response = DECERR;
    else std::memcpy(answer.data, setup.image + offset, MEMORY_BYTES);
    return answer;
  }
};
#else
struct Memory {
  int64_t failures;
  void store(MemorySetup &, int64_t, int64_t) {}
  void reset() {}
  void drive(Top &, MemorySetup &, int64_t, uint32_t) {}
  bool sample(Top &, MemorySetup &, int64_t) { return false; }
};
#endif
