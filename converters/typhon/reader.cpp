#include "converters/typhon/file_reader.hpp"
#include "converters/typhon/stream_decoder.hpp"
#include "converters/typhon/typhon.hpp"
#include "libtrace/base/error.hpp"

namespace ludus::trace::typhon {
namespace {

// What a client of the live stream received, over one connection or several.
class SavedStreamReader final : public Source {
 public:
  SavedStreamReader(Input& input, Trace& trace, bool keep_text)
      : input_(input), trace_(trace), stream_(trace, keep_text) {}

  bool Next(Batch& batch) override {
    batch.Clear();
    batch.ordered = false;
    if (ended_) return false;
    while (!batch.Full()) {
      const std::string_view frame = PeekFrame();
      ended_ = frame.empty();
      if (ended_ && trace_.runs.empty()) throw Error("ends inside its first frame, so it holds no events");
      if (ended_ || (frame[0] == StreamFrame::kInit && stream_.InRun())) {
        EndConnection(batch);
        break;
      }
      stream_.Add(frame, batch);
      input_.Skip(frame.size());
    }
    return true;
  }

 private:
  // Empty if no whole one is left.
  std::string_view PeekFrame() {
    const std::string_view head = input_.Peek(StreamFrame::kHeadBytes);
    if (head.size() < StreamFrame::kHeadBytes) return {};
    const std::optional<std::size_t> size = StreamFrame::SizeOf(head);
    if (!size) stream_.Abandon();
    const std::string_view frame = input_.Peek(size.value_or(0));
    return frame.size() == size ? frame : std::string_view();
  }

  void EndConnection(Batch& batch) {
    stream_.Finish(batch);
    input_.ReportDamage(trace_.defects, !stream_.shut_down() || (ended_ && !input_.Peek(1).empty()));
  }

  Input& input_;
  Trace& trace_;
  StreamDecoder stream_;
  bool ended_ = false;
};

}  // namespace

bool Recognises(std::string_view head) { return head.starts_with(kMagic) || StreamFrame::StartsStream(head); }

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options) {
  if (StreamFrame::StartsStream(input.Peek(StreamFrame::kHeadBytes + kMagic.size())))
    return std::make_unique<SavedStreamReader>(input, trace, options.keep_text);
  return OpenFileReader(input, trace, options.keep_text);
}

}  // namespace ludus::trace::typhon
