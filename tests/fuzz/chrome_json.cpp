#include "tests/fuzz/pipeline.hpp"
#include "tests/fuzz/target.hpp"

namespace ludus::fuzz {

// An input is far shorter than the pieces that the splitter cuts, so white space pushes a cut into the middle of it.
void ReadChromeJson(std::string_view input) {
  ReadFile("chrome-json", input);
  Choices choices(input.substr(input.size() / 2));
  const std::size_t list = input.find('[');
  if (!choices.OneIn(16) || list == std::string_view::npos) return;
  if (const std::string_view head = input.substr(0, list); !head.empty() && head != R"({"traceEvents":)") return;
  constexpr std::size_t kPieceBytes = 128U << 10U;
  std::string padded(input);
  padded.insert(list + 1, kPieceBytes - choices.Below(std::min(input.size(), kPieceBytes)), ' ');
  Expect(CountEvents("chrome-json", padded) == CountEvents("chrome-json", input), "the same events wherever it is cut");
}

}  // namespace ludus::fuzz
