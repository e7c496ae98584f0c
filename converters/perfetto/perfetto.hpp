#pragma once

#include "converters/format.hpp"

// Perfetto's TrackEvent traces. man/ludus-prof-perfetto.7.md has the rules; the parts are:
//
//   packets        cuts the input into packets, through compression and past damage
//   reader         keeps each sequence's state: interned data, defaults and clocks
//   event_decoder  a TrackEvent becomes events of the model (annotations, legacy_event)
//   placer         puts them on tracks, whose descriptors may come later (track_table, tasks)
//
//   writer         events become packets
//   lanes          chooses tracks on which the spans nest properly, and writes each track's descriptor
//   interner       names and stacks, each written once

namespace ludus::trace::perfetto {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::perfetto
