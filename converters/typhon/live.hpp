#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "converters/format.hpp"
#include "converters/typhon/stream_decoder.hpp"
#include "libtrace/io/socket.hpp"

namespace ludus::trace::typhon {

struct LiveOptions {
  Endpoint engine;
  std::optional<std::int64_t> duration_ns;
  std::function<bool()> interrupted;  // Asked several times a second.
};

// The live stream of a running engine. Next returns several times a second, whether or not anything has come.
class LiveSource final : public Source {
 public:
  enum class Ending { kNone, kShutdown, kStopped, kLost };

  // Connects and waits for the engine to introduce itself. Throws Error.
  LiveSource(Trace& trace, LiveOptions options);

  // Also writes the stream as a .typhon-trace file, record for record. Call it before Next.
  void CopyTo(Output& output);
  bool Next(Batch& batch) override;

  [[nodiscard]] Ending ending() const { return ending_; }

 private:
  using Clock = std::chrono::steady_clock;

  void AwaitInit();
  std::string_view TakeFrame();
  void Apply(std::string_view frame, Batch& batch);
  void Finish(Batch& batch);
  [[nodiscard]] std::int64_t ElapsedNs() const { return std::chrono::nanoseconds(Clock::now() - started_).count(); }
  [[nodiscard]] bool MustStop() const;

  Trace& trace_;
  LiveOptions options_;
  Connection connection_;
  Clock::time_point started_ = Clock::now();
  StreamDecoder stream_;
  Ending ending_ = Ending::kNone;
  std::string received_;
  std::size_t taken_ = 0;
  Output* copy_ = nullptr;
  std::string init_;
  std::string files_;
  std::string sites_;
};

}  // namespace ludus::trace::typhon
