// Plays a script (see script.py) on the AXI core. amaranth_bench.py is its twin, clock for clock.
// Each agent drives its inputs before a clock edge, and then samples what the edge saw.
#if WAVEFORM
#include <cxxrtl/cxxrtl_vcd.h>
#include <cstdio>
#endif

struct Step { int64_t op, amount, address, mask; };
struct Outcome { int64_t clock, data, response; };

// Shared with cxxrtl_bench.py. Rows of `results` are taken away after each call of `advance`.
struct Run {
  const Step *steps;
  Outcome *outcomes;
  uint32_t *video;
  const uint32_t *pauses;
  uint32_t **results;
  int64_t *result_counts;
  MemorySetup *memory;
  const char *waveform;
  int64_t step_count, pause_count, patience, first_traced, last_traced;
  int64_t clock, step, input_stalls;
};

struct Source {
  int64_t next = 0, queued = 0;
  bool valid = false;
  static constexpr size_t row_words = decltype(Top::p_s__axis__tdata)::chunks + 2;

  void drive(Top &top, Run &run, bool pause) {
    if (!valid && !pause && next < queued) {
      const uint32_t *row = run.video + next * row_words, marks = row[row_words - 2];
      put_words(top.p_s__axis__tdata, row);
      put(top.p_s__axis__tuser, marks);
      put(top.p_s__axis__tlast, marks >= LAST);
      valid = true;
    }
    put(top.p_s__axis__tvalid, valid);
  }

  bool sample(Top &top, Run &run) {
    if (!valid) return false;
    if (!low(top.p_s__axis__tready)) return run.input_stalls++, false;
    run.video[++next * row_words - 1] = run.clock;
    valid = false;
    return true;
  }
};

struct Sinks {
  int64_t packets[PORT_COUNT] = {}, stalled_until = 0;
  uint32_t stalled = 0;

  void drive(Top &top, Run &run, uint32_t pauses) {
    if (run.clock < stalled_until) pauses |= stalled;
#define DRIVE(n, port) put(top.port##__tready, !(pauses >> n % SINK_BITS & 1));
    RESULT_PORTS(DRIVE)
  }

  bool sample(Top &top, Run &run) {
    bool moved = false;
#define SAMPLE(n, port)                                                          \
  if (low(top.port##__tvalid) && low(top.port##__tready)) {                      \
    size_t row_words = now(top.port##__tdata).chunks + 2;                        \
    uint32_t *row = run.results[n] + run.result_counts[n]++ * row_words;         \
    row = get_words(top.port##__tdata, row);                                     \
    row[0] = low(top.port##__tuser) | low(top.port##__tlast) * LAST;             \
    row[1] = run.clock;                                                          \
    packets[n] += low(top.port##__tlast);                                        \
    moved = true;                                                                \
  }
    RESULT_PORTS(SAMPLE)
    return moved;
  }

  int64_t fewest_packets() const { return *std::min_element(packets, packets + PORT_COUNT); }
};

struct Registers {
  bool address_taken = false, data_taken = false;

  void drive(Top &top, const Step &step) {
    bool writing = step.op == WRITE, reading = step.op == READ || step.op == POLL;
    put(top.p_s__axil__awvalid, writing && !address_taken);
    put(top.p_s__axil__wvalid, writing && !data_taken);
    put(top.p_s__axil__arvalid, reading && !address_taken);
    put(top.p_s__axil__awaddr, step.address);
    put(top.p_s__axil__araddr, step.address);
    put(top.p_s__axil__wdata, step.amount);
    put(top.p_s__axil__wstrb, 0xF);
    put(top.p_s__axil__bready, writing);
    put(top.p_s__axil__rready, reading);
  }

  // Whether the access has been answered.
  bool sample(Top &top, const Step &step, Outcome &outcome) {
    bool writing = step.op == WRITE;
    address_taken |= writing ? low(top.p_s__axil__awready) : low(top.p_s__axil__arready);
    data_taken |= writing && low(top.p_s__axil__wready);
    if (!(writing ? low(top.p_s__axil__bvalid) : low(top.p_s__axil__rvalid))) return false;
    outcome.data = writing ? 0 : low(top.p_s__axil__rdata);
    outcome.response = writing ? low(top.p_s__axil__bresp) : low(top.p_s__axil__rresp);
    *this = {};
    return true;
  }
};

#if WAVEFORM
struct Tracer {
  cxxrtl::debug_items items;
  cxxrtl::vcd_writer vcd;
  FILE *file = nullptr;

  ~Tracer() { if (file) std::fclose(file); }

  void trace(Top &top, Run &run) {
    if (run.clock < run.first_traced || run.clock > run.last_traced) return;
    if (!file) {
      if (!(file = std::fopen(run.waveform, "w"))) return;
      top.debug_info(&items, nullptr, "");
      vcd.timescale(1, "ns");
      vcd.add_without_memories(items);
    }
    for (int level : {1, 0}) {
      put(top.p_aclk, level);
      vcd.sample(10 * run.clock + 5 * !level);
    }
    std::fwrite(vcd.buffer.data(), 1, vcd.buffer.size(), file);
    vcd.buffer.clear();
  }
};
#else
struct Tracer { void trace(Top &, Run &) {} };
#endif

struct Bench {
  Top top;
  Source source;
  Sinks sinks;
  Registers registers;
  Memory memory;
  Tracer tracer;
  int64_t step_clocks = 0, pause = 0;
  int64_t still = 0, waited = 0;  // clocks since anything moved, and since anything but results did

  explicit Bench(const uint32_t *contents) : top(contents) {}

  void drive(Run &run, const Step &step) {
    if (step.op == RESET) {
      source.next = source.queued, source.valid = false;
      sinks = {};
      if (step.mask) memory.reset();
    }
    if (step.op == STORE) memory.store(*run.memory, step.amount, step.address);
    if (step.op == FAIL_READS) memory.failures = step.amount;
    uint32_t pauses = run.pauses[pause];
    pause = pause + 1 == run.pause_count ? 0 : pause + 1;
    put(top.p_aresetn, step.op != RESET);
    source.drive(top, run, pauses & 1);
    sinks.drive(top, run, step.op == RESET ? ~0u : pauses >> 1);
    registers.drive(top, step);
    memory.drive(top, *run.memory, run.clock, pauses);
  }

  void sample(Run &run, const Step &step) {
    tracer.trace(top, run);
    bool progress = source.sample(top, run), results = sinks.sample(top, run);
    results |= memory.sample(top, *run.memory, run.clock);
    Outcome &outcome = run.outcomes[run.step];
    step_clocks++;
    if (finished(run, step, outcome)) {
      outcome.clock = run.clock;
      run.step++, step_clocks = 0, progress = true;
    }
    progress |= step.op == IDLE || step.op == RESET || run.clock < sinks.stalled_until;
    waited = progress ? 0 : waited + 1;
    still = progress || results ? 0 : still + 1;
  }

  bool finished(Run &run, const Step &step, Outcome &outcome) {
    switch (step.op) {
      case SEND: source.queued = step.amount; return true;
      case STALL: sinks.stalled = step.mask, sinks.stalled_until = run.clock + 1 + step.amount; return true;
      case WRITE: case READ: return registers.sample(top, step, outcome);
      case POLL: return registers.sample(top, step, outcome) && (outcome.data & step.mask) == step.amount;
      case AWAIT_SENT: return source.next == source.queued;
      case AWAIT_PACKETS: return sinks.fewest_packets() >= step.amount;
      case STORE: case FAIL_READS: return true;
      default: return step_clocks >= step.amount;
    }
  }
};

EXPORT Bench *open_bench(const uint32_t *contents) { return new Bench(contents); }
EXPORT void close_bench(Bench *bench) { delete bench; }

// Returns 0 once the script has ended or hung.
EXPORT int advance(Bench *bench, Run *run, int64_t clocks) {
  for (; clocks; clocks--, run->clock++) {
    bool hung = bench->still > run->patience || bench->waited > run->patience * RUNAWAY_FACTOR;
    if (hung || run->step == run->step_count) return 0;
    const Step &step = run->steps[run->step];
    bench->drive(*run, step);
    tick(bench->top, [&] { bench->sample(*run, step); });
  }
  return 1;
}
