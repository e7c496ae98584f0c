#include "converters/perfetto/interner.hpp"

#include <vector>

namespace ludus::trace::perfetto {
namespace {

using protozero::pbf_writer;

// Deeper values go as JSON text, since protobuf parsers limit nesting.
constexpr int kDeepestAnnotation = 24;
// Each stack lists all its calls, so the output grows with the square of the depth.
constexpr std::size_t kDeepestStack = 4096;

// Perfetto tells the frames of a module apart by function and address alone. The model has no addresses, so each line
// of each file is given one.
std::uint64_t AddressFor(std::string_view file, std::uint32_t line) {
  return (file.empty() ? 0 : HashText(file) >> 33U << 32U) | line;
}

// False if no field holds the number exactly.
bool WriteNumber(pbf_writer& annotation, std::string_view text) {
  const std::optional<Number> number = ParseNumber(text);
  if (!number) return false;
  if (number->IsReal()) {
    const std::string spelt = number->ToString();
    if (spelt != text && CanonicalNumber(spelt) != CanonicalNumber(text)) return false;
    annotation.add_double(AnnotationField::kReal, number->Approximate());
  } else {
    annotation.add_uint64(number->Integer() > INT64_MAX ? AnnotationField::kUnsigned : AnnotationField::kSigned,
                          number->bits);
  }
  return true;
}

void WriteMembers(pbf_writer& parent, std::uint32_t field, std::string_view members, Interner& interner, int depth);

void WriteValue(pbf_writer& annotation, JsonView value, Interner& interner, int depth) {  // NOLINT(misc-no-recursion)
  const bool has_items = !value.Inside().empty() && depth < kDeepestAnnotation;
  if (value.IsString()) {
    annotation.add_string(AnnotationField::kString, value.String());
  } else if (value.IsTrue() || value.text() == "false") {
    annotation.add_bool(AnnotationField::kBool, value.IsTrue());
  } else if (value.IsObject() && has_items) {
    WriteMembers(annotation, AnnotationField::kMember, value.Inside(), interner, depth + 1);
  } else if (value.IsArray() && has_items) {
    for (const JsonView item : value.Elements()) {
      pbf_writer element(annotation, AnnotationField::kElement);
      WriteValue(element, item, interner, depth + 1);
    }
  } else if (!value.IsNumber() || !WriteNumber(annotation, value.text())) {
    annotation.add_string(AnnotationField::kJson, Viewed(value.text()));
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
void WriteMembers(pbf_writer& parent, std::uint32_t field, std::string_view members, Interner& interner, int depth) {
  while (const std::optional<JsonMember> member = TakeMember(members)) {
    pbf_writer annotation(parent, field);
    if (depth == 0) {
      annotation.add_uint64(AnnotationField::kNameIid, interner.Text(Table::kAnnotationNames, member->key.String()));
    } else {  // These may be data, such as ids, of which there is no end.
      annotation.add_string(AnnotationField::kName, member->key.String());
    }
    WriteValue(annotation, member->value, interner, depth);
  }
}

}  // namespace

template <class Write>
std::uint64_t Interner::Intern(const Key& key, Write write) {
  const auto [index, added] = iids_.Intern(key);
  if (added) {
    std::string entry;  // Apart from `fresh_`, to which the entries that this one refers to are added meanwhile.
    pbf_writer writer(entry);
    writer.add_uint64(EntryField::kIid, index + 1);
    write(writer);
    pbf_writer(fresh_).add_message(Index(key.table), entry);
  }
  return index + 1;
}

std::uint64_t Interner::Name(Table table, StringId name) {
  return Intern({table, {Index(name)}},
                [&](pbf_writer& entry) { entry.add_string(EntryField::kText, Viewed(trace_.strings[name])); });
}

std::uint64_t Interner::Text(Table table, std::string_view text) {
  return Intern({table, {0, Index(texts_.Intern(text)) + 1}},
                [&](pbf_writer& entry) { entry.add_string(EntryField::kText, Viewed(text)); });
}

std::uint64_t Interner::Stack(StackId stack) {
  return Intern({Table::kCallstacks, {Index(stack)}}, [&](pbf_writer& entry) {
    std::vector<std::uint64_t> frames;
    for (StackId at = stack; at != StackId::kNone; at = trace_.Frame(at).caller) {
      if (frames.size() == kDeepestStack) {
        ++cut_stacks_;
        break;
      }
      frames.push_back(Frame(trace_.Frame(at)));
    }
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
      entry.add_uint64(EntryField::kCallstackFrame, *frame);
  });
}

std::uint64_t Interner::Frame(const StackFrame& frame) {
  const Key key{Table::kFrames, {Index(frame.function), Index(frame.module), Index(frame.file), frame.line}};
  return Intern(key, [&](pbf_writer& entry) {
    entry.add_uint64(FrameField::kFunction, Name(Table::kFunctions, frame.function));
    if (frame.module != StringId::kEmpty) {
      entry.add_uint64(FrameField::kModule, Intern({Table::kModules, {Index(frame.module)}}, [&](pbf_writer& module) {
                         module.add_uint64(EntryField::kModulePath, Name(Table::kModulePaths, frame.module));
                       }));
      entry.add_uint64(FrameField::kAddress, AddressFor(trace_.strings[frame.file], frame.line));
    }
    if (frame.file != StringId::kEmpty) entry.add_uint64(FrameField::kFile, Name(Table::kSourcePaths, frame.file));
    if (frame.line != 0) entry.add_uint32(FrameField::kLine, frame.line);
  });
}

void Interner::Clear() {
  iids_.Clear();
  texts_ = {};
}

void WriteAnnotations(pbf_writer& event, std::string_view members, Interner& interner) {
  WriteMembers(event, EventField::kAnnotation, members, interner, 0);
}

}  // namespace ludus::trace::perfetto
