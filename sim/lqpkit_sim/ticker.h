// What all glue shares: the design as `Top`, access to its ports, and `tick`. See native.py.
#include <cxxrtl/cxxrtl.h>

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif

// Spares the usual write, the only one in its clock, the general queue.
template <size_t Bits> struct quick_memory : cxxrtl::memory<Bits> {
  using Base = cxxrtl::memory<Bits>;
  using Word = cxxrtl::value<Bits>;
  using Base::Base;
  typename Base::write first;
  bool written = false;

  __attribute__((noinline)) void queue(const typename Base::write &entry) {
    if (this->write_queue.empty()) Base::update(first.index, first.val, first.mask, first.priority);
    Base::update(entry.index, entry.val, entry.mask, entry.priority);
  }

  void update(size_t index, const Word &word, const Word &mask, int priority) {
    if (!mask) return;
    if (written) return queue({index, word, mask, priority});
    first = {index, word, mask, priority}, written = true;
  }

  bool commit(cxxrtl::observer &observer) {
    if (!written) return false;
    written = false;
    if (!this->write_queue.empty()) return Base::commit(observer);
    this->data[first.index] = this->data[first.index].update(first.val, first.mask);
    return true;
  }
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
