// What all glue shares: the design as `Top`, access to its ports, and `tick`. See native.py.
#include <cxxrtl/cxxrtl.h>

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif

// A design that settles in one pass has no use for knowing what changed in a clock.
template <size_t Bits> struct quick_wire : cxxrtl::wire<Bits> {
  using cxxrtl::wire<Bits>::wire;
  CXXRTL_ALWAYS_INLINE void latch() { this->curr = this->next; }
};

template <size_t Bits> struct quick_memory : cxxrtl::memory<Bits> {
  using cxxrtl::memory<Bits>::memory;
  using Word = cxxrtl::value<Bits>;

  __attribute__((noinline)) void queue(size_t index, Word word, Word mask, int priority) {
    cxxrtl::memory<Bits>::update(index, word, mask, priority);
  }
  __attribute__((noinline)) void flush() {
    cxxrtl::observer nobody;
    this->commit(nobody);
  }
  CXXRTL_ALWAYS_INLINE void update(size_t index, Word word, Word mask, int priority) {
    if (mask) queue(index, word, mask, priority);
  }
  CXXRTL_ALWAYS_INLINE void latch() { if (!this->write_queue.empty()) flush(); }
};

#include "design.h"

struct Top : DESIGN {
  explicit Top(const uint32_t *contents) {
#define LOAD(ram, at) std::memcpy(ram.data.get(), contents + at, ram.depth * sizeof ram.data[0]);
    LIFTED_RAMS(LOAD)
  }
};

// Yosys makes a port a `wire` if a register drives it, and otherwise a `value`.
template <size_t Bits> const cxxrtl::value<Bits> &now(const cxxrtl::value<Bits> &x) { return x; }
template <size_t Bits> const cxxrtl::value<Bits> &now(const cxxrtl::wire<Bits> &x) { return x.curr; }
template <class Port> uint32_t low(const Port &port) { return now(port).data[0]; }

template <size_t Bits> void put(cxxrtl::value<Bits> &port, uint32_t word) {
  port.data[0] = Bits < 32 ? word & port.msb_mask : word;
}

template <size_t Bits> void put_words(cxxrtl::value<Bits> &port, const uint32_t *words) {
  std::memcpy(port.data, words, sizeof port.data);
  port.data[port.chunks - 1] &= port.msb_mask;
}

// Returns the end of what it wrote.
template <class Port> uint32_t *get_words(const Port &port, uint32_t *words) {
  std::memcpy(words, now(port).data, sizeof now(port).data);
  return words + now(port).chunks;
}

// One rising edge. `sample` sees the ports as they are just before it.
template <class Sample> void tick(Top &top, Sample sample) {
#if ONE_PASS
  top.eval();
  sample();
  top.commit();
#else
  put(top.CLOCK_PORT, 0);
  top.step();
  sample();
  put(top.CLOCK_PORT, 1);
  top.step();
#endif
}
