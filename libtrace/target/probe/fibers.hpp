#pragma once

#include <cstring>

#include "libtrace/target/probe/thread.hpp"

// How a thread writes for the fiber that it runs.
//
// The probe keeps nothing of a fiber between its turns: the recorder puts the turns in order and pairs their spans. So
// no room can be set aside for a fiber's ends, and one half of a span may be dropped. Each turn therefore starts with
// the count of such drops, and when that has risen the recorder gives up the fiber's open spans as unfinished.

namespace ludus::probe {

// Writes the thread's kFiberEnter, if that is still to do. False, with the cause in `drop_cause`, if there is no room.
bool AnnounceFiber(const Writer& writer);

// Whether the next record would go to the right thread or fiber. If not, it is counted as dropped.
inline bool IsOnItsLane(const Writer& writer) {
  if (writer->in_fiber == 0 || AnnounceFiber(writer)) return true;
  CountDropped(&writer.thread(), writer->drop_cause);
  return false;
}

void BeginInFiber(const Writer& writer, std::uint32_t id);
void EndInFiber(const Writer& writer, std::uint32_t id);

// Gives the place after it.
inline Word* PutText(Word* payload, Word value, std::uint32_t kind, std::string_view text) {
  Word* const end = payload + InlineText::WordsFor(text.size());
  end[-1] = 0;
  const InlineText head{value, kind, static_cast<std::uint32_t>(text.size())};
  std::memcpy(payload, &head, sizeof head);
  if (!text.empty()) std::memcpy(payload + InlineText::kWords, text.data(), text.size());
  return end;
}

}  // namespace ludus::probe
