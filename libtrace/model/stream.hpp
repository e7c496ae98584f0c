#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>

#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// How much of the machine a job may use.
struct Resources {
  unsigned jobs = 1;
  std::size_t memory = std::size_t{64} << 20U;
};

// The order in which a consumer needs events. A source may always give more order than is needed.
enum class Order {
  kTime,
  // Spans are in time order on each track, and each comes after every frame that begins before it. Events that only
  // mark a moment, such as instants and flows, come at any time. All others are in time order among themselves.
  kPerTrack,
};

// Anything that yields events: a reader, the recorder, or a stage on top of another source.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  // Replaces the batch, which may come back empty; false at the end. Batch::run never falls.
  virtual bool Next(Batch& batch) = 0;
};

// Anything that takes events: a writer or an analysis.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  virtual void BeginRun(std::uint32_t /*run*/) {}
  virtual void Write(const Batch& batch) = 0;
  // The run's description is complete.
  virtual void EndRun(std::uint32_t /*run*/) {}
  virtual void Finish() {}

  // What this sink could not hold, with counts.
  [[nodiscard]] const std::map<std::string, std::uint64_t>& losses() const { return losses_; }

 protected:
  void Lose(const std::string& what, std::uint64_t count = 1) { losses_[what] += count; }

 private:
  std::map<std::string, std::uint64_t> losses_;
};

// Takes the source through to the sinks, with BeginRun and EndRun for every run of the trace, even an empty one.
void Pump(Source& source, const Trace& trace, std::initializer_list<Sink*> sinks);

}  // namespace ludus::trace
