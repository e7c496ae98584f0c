#pragma once

#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "libtrace/io/descriptor.hpp"

// Makes Typhon captures byte by byte, with none of the code under test, and plays the engine's side of a live stream.

namespace ludus::test::typhon {

using U8 = std::uint8_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;
using I64 = std::int64_t;
using Records = std::vector<std::string>;

template <class... Values>
std::string Bytes(Values... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}
std::string Str8(const std::string& text);
std::string Str16(const std::string& text);

std::string Record(U8 kind, U8 slot, I64 timestamp, const std::string& payload = "");
struct SpanIds {
  U64 id = 1;
  U64 parent = 0;
  U16 site = 0;
};
std::string Span(U8 kind, U8 slot, I64 start, I64 duration, const std::string& payload = "", SpanIds ids = {});
std::string ThreadInfo(U8 slot, I64 timestamp, std::int32_t id, const std::string& name);
// Value kinds 0 and 3 take four bytes, and any other eight.
std::string Gauge(U16 id, U8 kind, U64 value);
std::string Snapshot(I64 timestamp, U32 tick, const Records& gauges);
// Its start, its end, and a snapshot one step later.
Records Tick(U32 number, I64 start, I64 duration, const Records& gauges);
std::string Block(const Records& records);

// Every table has an entry. The system is "Physics", the archetype "Ship" and the component "Hull", each with the id 1.
struct Capture {
  U16 version = 12;
  I64 frequency = 1'000'000'000;
  I64 started_unix_s = 0;
  std::vector<Records> blocks{};
  // The contents of the trailer sections, where not empty.
  std::string files{};
  std::string sites{};
  std::string samples{};

  [[nodiscard]] std::string Head() const { return Head(0, 0, 0); }
  [[nodiscard]] std::string File() const;
  // Without the Shutdown frame.
  [[nodiscard]] std::string Stream() const;

 private:
  [[nodiscard]] std::string Head(U64 files_at, U64 sites_at, U64 samples_at) const;
};

std::string StreamFrame(U8 type, const std::string& payload);

// Listens on a free port of the loopback address, and sends one client the bytes in pieces of random size.
class Engine {
 public:
  enum class Then { kClose, kFallSilent };

  explicit Engine(std::string bytes, Then then = Then::kClose);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  trace::Descriptor listener_;
  std::string address_;
  std::thread thread_;
};

}  // namespace ludus::test::typhon
