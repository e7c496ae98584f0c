#include "converters/chrome_json/piece_parser.hpp"

#include <bit>
#include <cstring>

#include "converters/chrome_json/entry_parser.hpp"
#include "libtrace/json/repair.hpp"
#include "libtrace/json/scan.hpp"

namespace ludus::trace::chrome_json {

// One pass over one piece.
class PieceParser::Pass {
 public:
  // The repairer sees the closing bracket, so that an entry that the bracket cuts short is a syntax error.
  Pass(PieceParser& parser, const Piece& piece)
      : parser_(parser),
        piece_(piece),
        text_(piece.text()),
        decoder_(parser.decoder_),
        raw_(parser.raw_),
        in_list_(piece.list != Piece::List::kBareEvents),
        templates_(parser.templates_[in_list_ ? 0 : 1]),
        repairer_({text_.data(), text_.size() + (piece.closes_list ? 1 : 0)}, piece.place, decoder_.result().defects) {}

  void Run() {
    if (piece_.opens_list && !ReadEntry(true)) return;
    do {
      MatchEntries();
    } while (ReadEntry(false));
  }

 private:
  // Learning costs several times as much as parsing, which is wasted on a trace whose entries are all different.
  static constexpr unsigned kMostLessons = 32;

  [[nodiscard]] std::size_t Position() const { return repairer_.offset() - piece_.place.offset; }

  void MatchEntries() {
    const char* const start = text_.data() + Position();
    const char* const end = text_.data() + text_.size();
    const char* const stop = RunWith(parser_.kernel_, [&]<class Masks>(Masks) {
      RawEvent& raw = raw_;
      const char* at = start;
      for (const char* next = nullptr; (next = templates_.Match<Masks>(at, end, raw)) != nullptr; at = next) {
        while (*at != '{') ++at;
        ++parser_.paths_.matched;
        Decode(piece_.place.offset + static_cast<std::size_t>(at - text_.data()));
      }
      return at;
    });
    repairer_.Skip(static_cast<std::size_t>(stop - start));
  }

  // False at the end of the piece.
  bool ReadEntry(bool is_first) {
    const std::size_t separator = Position();
    unsigned commas = 0;
    while (repairer_.Take(',')) ++commas;
    const bool more = repairer_.More() && Position() < text_.size();
    const unsigned wanted = is_first || (!more && piece_.closes_list) ? 0 : 1;
    const bool sound_separator = !in_list_ || (more ? commas == wanted : commas <= wanted);
    if (!sound_separator) decoder_.result().defects.Add(Defect::kComma, repairer_.offset());
    if (!more) return false;

    const std::string_view rest = text_.substr(Position());
    const std::size_t size = rest.starts_with('{') ? json::ValueSize(rest) : json::kUnended;
    if (size == json::kUnended || !ParseEntry(rest.substr(0, size), decoder_.labels(), raw_)) return RepairEntry();
    ++parser_.paths_.parsed;
    Decode(repairer_.offset());
    repairer_.Skip(size);
    if (sound_separator && !is_first && lessons_++ < kMostLessons)
      templates_.Learn(text_.substr(separator, Position() - separator));
    return true;
  }

  bool RepairEntry() {
    const std::uint64_t offset = repairer_.offset();
    std::string entry;
    if (!repairer_.Value(entry, false)) {
      if (!piece_.cut_off) repairer_.Fail("the rest of an entry");
      decoder_.result().truncated = true;
      return false;
    }
    ++parser_.paths_.repaired;
    if (!entry.starts_with('{')) {
      decoder_.AddNonObject(offset);
      return true;
    }
    const std::size_t size = entry.size();
    entry.append(Piece::kPadding, ' ');
    if (!ParseEntry({entry.data(), size}, decoder_.labels(), raw_))
      throw json::SyntaxError(piece_.place, "the entries that start here cannot be parsed");
    Decode(offset);
    return true;
  }

  void Decode(std::uint64_t offset) {
    raw_.offset = offset;
    if (raw_.IsFiller()) return;
    if (piece_.list == Piece::List::kSamples) {
      decoder_.AddSample(raw_);
    } else {
      decoder_.AddEvent(raw_);
    }
  }

  PieceParser& parser_;
  const Piece& piece_;
  std::string_view text_;
  Decoder& decoder_;
  RawEvent& raw_;
  bool in_list_;
  Templates& templates_;
  json::Repairer repairer_;
  unsigned lessons_ = 0;
};

PieceParser::PieceParser(Decoder& decoder, Kernel kernel)
    : decoder_(decoder), kernel_(kernel), templates_{Templates(decoder.labels()), Templates(decoder.labels())} {}

void PieceParser::Parse(Piece& piece) {
  constexpr std::uint64_t kPiecesBetweenAdaptations = 32;
  char* const padding = piece.data() + piece.text().size();
  std::memset(padding, ' ', Piece::kPadding);
  if (piece.closes_list) *padding = ']';
  decoder_.Restart();
  Pass(*this, piece).Run();
  if (std::has_single_bit(++pieces_) || pieces_ % kPiecesBetweenAdaptations == 0) {
    for (Templates& templates : templates_) templates.Adapt();
  }
}

}  // namespace ludus::trace::chrome_json
