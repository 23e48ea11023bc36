// The core inside a Verilog design with no processor, which names the commonest word of each frame.
//
//   lqpkit verilog default -o build/ip --name texture --lanes 2
//   iverilog -g2005 -o build/example examples/verilog_design/*.v build/ip/texture.v
//   vvp build/example
module commonest_word #(
  parameter [15:0] WIDTH = 1920,
  parameter [15:0] HEIGHT = 1080
) (
  input clk,
  input reset,
  // AXI4-Stream video, two pixels a beat.
  input [15:0] video_tdata,
  input video_tuser,
  input video_tlast,
  input video_tvalid,
  output video_tready,
  // After each good frame, `found` pulses with the fullest bin.
  output reg found,
  output reg [7:0] word
);
  // Two register writes set the frame size. Video waits for them.
  localparam [11:0] COMMIT = 12'h040, FRAME_SIZE = 12'h044;
  reg [1:0] writes_done;
  reg write_sent;
  wire configured = writes_done == 2;
  wire writing = !configured && !write_sent && !reset;
  wire write_taken, write_done, core_tready;
  assign video_tready = core_tready && configured;

  always @(posedge clk)
    if (reset) {writes_done, write_sent} <= 0;
    else if (write_done) {writes_done, write_sent} <= {writes_done + 2'd1, 1'b0};
    else if (write_taken) write_sent <= 1;

  wire [31:0] beat;
  wire beat_valid, beat_is_status;

  texture core (
    .aclk(clk), .aresetn(!reset), .irq(),
    .s_axis_tdata(video_tdata), .s_axis_tuser(video_tuser), .s_axis_tlast(video_tlast),
    .s_axis_tvalid(video_tvalid && configured), .s_axis_tready(core_tready),
    .m_axis_tdata(beat), .m_axis_tuser(), .m_axis_tlast(beat_is_status),
    .m_axis_tvalid(beat_valid), .m_axis_tready(1'b1),
    // The core takes a write's address and data in the same clock.
    .s_axil_awaddr(writes_done == 0 ? FRAME_SIZE : COMMIT), .s_axil_awprot(3'd0),
    .s_axil_awvalid(writing), .s_axil_awready(write_taken),
    .s_axil_wdata({HEIGHT, WIDTH}), .s_axil_wstrb(4'hf), .s_axil_wvalid(writing), .s_axil_wready(),
    .s_axil_bresp(), .s_axil_bvalid(write_done), .s_axil_bready(1'b1),
    .s_axil_araddr(12'd0), .s_axil_arprot(3'd0), .s_axil_arvalid(1'b0), .s_axil_arready(),
    .s_axil_rdata(), .s_axil_rresp(), .s_axil_rvalid(), .s_axil_rready(1'b1)
  );

  reg [7:0] position;
  reg [31:0] most;
  always @(posedge clk) begin
    found <= !reset && beat_valid && beat_is_status && beat[7:0] == 0;
    if (reset || beat_valid && beat_is_status) {position, most} <= 0;
    else if (beat_valid) begin
      position <= position + 8'd1;
      if (beat > most) {word, most} <= {position, beat};
    end
  end
endmodule
