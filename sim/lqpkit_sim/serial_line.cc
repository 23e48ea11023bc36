// Clocks a design while bytes go in and out through its UART pins. See serial_port.py.

struct Line {
  Top top;
  uint32_t sending = 0, received = 0;  // bits, the earliest lowest
  int send_timer = 0, receive_timer = 0, bits_received = -1;

  explicit Line(const uint32_t *contents) : top(contents) {
    put(top.RX, 1);
    HOLD_PINS
    for (int clock = 0; clock < POWER_UP_CLOCKS; clock++) tick(top, [] {});
  }

  // Returns whether it has begun to send `*next`.
  bool drive(const uint8_t *next) {
    if (send_timer && --send_timer) return false;
    bool starting = !sending && next;
    if (starting) sending = 1u << 9 | *next << 1;
    if (sending) {
      put(top.RX, sending & 1);
      sending >>= 1;
      send_timer = CLOCKS_A_BIT;
    }
    return starting;
  }

  // Returns whether `received` now holds a byte.
  bool listen(uint32_t level) {
    if (bits_received < 0) {
      if (!level) bits_received = 0, receive_timer = CLOCKS_A_BIT + CLOCKS_A_BIT / 2;
      return false;
    }
    if (--receive_timer) return false;
    receive_timer = CLOCKS_A_BIT;
    if (bits_received++ < 8) {
      received = received >> 1 | level << 7;
      return false;
    }
    bits_received = -1;
    return level;
  }
};

EXPORT Line *open_line(const uint32_t *contents) { return new Line(contents); }
EXPORT void close_line(Line *line) { delete line; }

// `counts` holds the length of `in`, and returns the bytes taken from it and those put in `out`.
EXPORT void advance(Line *line, int64_t clocks, const uint8_t *in, uint8_t *out, int64_t *counts) {
  int64_t length = counts[0], taken = 0, given = 0;
  while (clocks--) {
    taken += line->drive(taken < length ? in + taken : nullptr);
    tick(line->top, [&] {
      if (line->listen(low(line->top.TX))) out[given++] = line->received;
    });
  }
  counts[0] = taken, counts[1] = given;
}
