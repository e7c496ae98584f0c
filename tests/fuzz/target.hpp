#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace ludus::fuzz {

using Random = std::minstd_rand;

// Inputs are real files, so that a finding can be given to ludus-prof as it is.
struct Target {
  std::string_view name;
  void (*read)(std::string_view input);
  // Changes the input underneath its checksums and compression, which blind changes would only break.
  void (*mutate_inside)(std::string& input, Random& random) = nullptr;
};

// libFuzzer's own mutation, which knows the values that the code compared.
void Mutate(std::string& bytes);

void ReadChromeJson(std::string_view input);
void ReadProbeRegion(std::string_view input);
void MutateSgptRecord(std::string& file, Random& random);
void MutatePerfettoPacket(std::string& file, Random& random);
void MutateTyphonFile(std::string& file, Random& random);
void MutateTyphonStream(std::string& stream, Random& random);

}  // namespace ludus::fuzz
