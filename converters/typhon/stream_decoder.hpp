#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "converters/typhon/decoder.hpp"

namespace ludus::trace::typhon {

// Decodes the frames of a live stream. Each Init frame begins a run.
class StreamDecoder {
 public:
  StreamDecoder(Trace& trace, bool keep_text) : trace_(trace), keep_text_(keep_text) {}

  // A whole frame. An Init frame must come first, and may come again after Finish. Throws Error if it is unusable.
  void Add(std::string_view frame, Batch& out);
  // Notes that a frame's head is damaged, after which no frame can be found.
  void Abandon();
  void Finish(Batch& out);

  [[nodiscard]] bool InRun() const { return decoder_.has_value(); }
  [[nodiscard]] bool shut_down() const { return shut_down_; }
  // The bytes of the frames so far.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::optional<std::int64_t> EarliestTime() const {
    return decoder_ ? decoder_->EarliestTime() : std::nullopt;
  }

 private:
  void Begin(ByteReader init);

  Trace& trace_;
  bool keep_text_;
  std::optional<Decoder> decoder_;
  bool shut_down_ = false;
  std::uint64_t offset_ = 0;
  std::string records_;
};

}  // namespace ludus::trace::typhon
