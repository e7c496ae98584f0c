#include "tests/support/typhon.hpp"

#include <fstream>

// Writes Typhon captures with every kind of record and every section, as files into typhon/ and as streams into
// typhon-stream/. What ludus-prof itself can write has only a few kinds.

namespace {

using namespace ludus::test::typhon;

constexpr unsigned kKindsInSeed = 16;

Capture WithKindsFrom(unsigned first) {
  Capture capture{.version = first % (2 * kKindsInSeed) == 0 ? U16{12} : U16{11},
                  .frequency = 10'000'000,
                  .started_unix_s = 1'700'000'000,
                  .files = Bytes(1, U16{0}) + Str16("/_/src/Physics.cs"),
                  .sites = Bytes(1, U16{0x8001}, U16{0}, 42, U8{10}) + Str8("Step")};
  capture.samples = Bytes(2, I64{20}, U8{1}, U8{0}, 0, I64{95}, U8{1}, U8{1}, 1) +
                    Bytes(2, U16{2}, U16{1}, U16{0}, U16{1}, U16{0}) + Bytes(2, U16{0}, U16{0}, 0) + Str8("Main") +
                    Bytes(U16{1}, U16{0}, 0) + Str8("Leaf");
  Records records{ThreadInfo(1, 0, 7, "Worker")};
  for (unsigned kind = first; kind < first + kKindsInSeed; ++kind)
    records.push_back(Span(static_cast<U8>(kind), 1, kind, 9, std::string(32, '\1'), {kind, kind - 1, 0x8001}));
  capture.blocks = {records, Tick(1, 0, 300, {Gauge(0x0200, 0, 400), Gauge(0x0203, 0, 10), Gauge(0x0410, 1, 5)}),
                    Tick(2, 400, 300, {Gauge(0x0410, 1, 9), Gauge(0x7F00, 2, 9), Gauge(0x7F01, 3, 9)})};
  return capture;
}

}  // namespace

int main() {
  for (unsigned first = 0; first < 256; first += kKindsInSeed) {
    const Capture capture = WithKindsFrom(first);
    const std::string name = "/kinds-from-" + std::to_string(first);
    std::ofstream("typhon" + name, std::ios::binary) << capture.File();
    std::ofstream("typhon-stream" + name, std::ios::binary) << capture.Stream() + StreamFrame(3, "");
  }
}
