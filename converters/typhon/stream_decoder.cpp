#include "converters/typhon/stream_decoder.hpp"

#include <utility>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace::typhon {

void StreamDecoder::Begin(ByteReader init) {
  Header header = Header::Decode(init);
  if (init.overran()) throw Error(fmt::format("has a damaged Init frame at byte {}: its tables overrun it", offset_));
  decoder_.emplace(trace_, std::move(header), keep_text_);
  shut_down_ = false;
}

void StreamDecoder::Add(std::string_view frame, Batch& out) {
  const std::string_view payload = frame.substr(StreamFrame::kHeadBytes);
  ByteReader reader(payload);
  if (!decoder_) Begin(reader);
  if (!decoder_) return;
  out.run = decoder_->run();
  switch (frame[0]) {
    case StreamFrame::kInit: break;
    case StreamFrame::kBlock:
      if (Block::Unpack(payload, records_)) {
        decoder_->AddRecords(records_, offset_, out);
      } else {
        trace_.defects.Add(Defect::kBadRecord, offset_, "a damaged block");
      }
      break;
    case StreamFrame::kShutdown: shut_down_ = true; break;
    case StreamFrame::kFiles: decoder_->sources().ReadFiles(reader); break;
    case StreamFrame::kSites: decoder_->sources().ReadSites(reader); break;
    default: ++trace_.notices["stream frames of an unknown type were skipped"];
  }
  if (reader.overran()) trace_.defects.Add(Defect::kBadRecord, offset_, "a damaged source table");
  offset_ += frame.size();
}

void StreamDecoder::Abandon() {
  trace_.defects.Add(Defect::kBadRecord, offset_, "a frame of impossible length, and all that follows it");
}

void StreamDecoder::Finish(Batch& out) {
  if (!decoder_) return;
  out.run = decoder_->run();
  decoder_->Finish(out);
  decoder_.reset();
}

}  // namespace ludus::trace::typhon
