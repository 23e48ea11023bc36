// Shows `commonest_word` three frames of stripes: upright, slanted and more slanted.
module stripes;
  localparam WIDTH = 24, HEIGHT = 16, FRAMES = 3;

  reg clk = 0, reset = 1;
  always #5 clk = !clk;
  initial #42 reset = 0;

  integer x = 0, y = 0, frame = 0, reported = 0;
  wire [7:0] left = (x + y * frame) % 8 * 30, right = (x + 1 + y * frame) % 8 * 30;
  wire valid = !reset && frame < FRAMES, line_end = x == WIDTH - 2;
  wire ready, found;
  wire [7:0] word;

  commonest_word #(.WIDTH(WIDTH), .HEIGHT(HEIGHT)) under_test (
    .clk(clk), .reset(reset), .found(found), .word(word),
    .video_tdata({right, left}), .video_tuser(x == 0 && y == 0), .video_tlast(line_end),
    .video_tvalid(valid), .video_tready(ready)
  );

  always @(posedge clk) begin
    if (valid && ready) begin
      x <= (x + 2) % WIDTH;
      if (line_end) y <= (y + 1) % HEIGHT;
      if (line_end && y == HEIGHT - 1) frame <= frame + 1;
    end
    if (found) begin
      $display("frame %0d: word %0d", reported, word);
      reported <= reported + 1;
    end
    if (reported == FRAMES) $finish;
  end
endmodule
