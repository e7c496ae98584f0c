#include "converters/perf_data/stack_reader.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/symbols/unwinder.hpp"

namespace ludus::trace::perf_data {
namespace {

#if defined(__x86_64__)
constexpr std::string_view kOwnArch = "x86_64";
constexpr std::uint64_t kNeverSampledRegisters = 0xf000;  // DS, ES, FS and GS.
#elif defined(__aarch64__)
constexpr std::string_view kOwnArch = "aarch64";
constexpr std::uint64_t kNeverSampledRegisters = 0;
#else
constexpr std::string_view kOwnArch = "no processor";
constexpr std::uint64_t kNeverSampledRegisters = UINT64_MAX;
#endif

// perf asks for other registers than the recorder does.
stacks::Registers RegistersOf(const Sample& sample, std::uint64_t mask) {
  stacks::Registers registers{};
  for (std::size_t index = 0; index < sample.registers.size(); ++index, mask &= mask - 1) {
    const std::uint64_t bit = mask & (0 - mask);
    if ((stacks::kSampledRegisterMask & bit) == 0) continue;
    const std::size_t position = std::popcount(stacks::kSampledRegisterMask & (bit - 1));
    registers.at(stacks::kSampledRegisters.at(position)) = sample.registers[index];
  }
  return registers;
}

}  // namespace

void CheckCanUnwind(const SampledEvent& event, const Description& description) {
  if (event.stacks() != StackKind::kDwarf || event.IsDummy()) return;
  const std::string arch = description.OfMachine("arch");
  // A file that was cut off does not name its processor, but the registers that perf asked for give it away.
  const std::uint64_t telling = event.attr.sample_regs_user & (stacks::kSampledRegisterMask | kNeverSampledRegisters);
  if (arch.empty() ? telling == stacks::kSampledRegisterMask : arch == kOwnArch) return;
  throw Error(fmt::format(
      "has DWARF stacks of {}, and this build unwinds those of {}; convert it to .sgpt on a machine of that kind",
      arch.empty() ? "another kind of processor" : arch, kOwnArch));
}

StackReader::StackReader(const Description& description, Machine& machine, Trace& trace)
    : description_(description),
      machine_(machine),
      trace_(trace),
      maker_(trace, trace.EnsureRun(0)),
      kernel_entry_module_(MakeOpaqueModule(stacks::kKernel)),
      unknown_module_(MakeOpaqueModule("[unknown]")),
      guest_module_(MakeOpaqueModule("[guest]")),
      kernel_entry_(Named(kernel_entry_module_->PlaceAt(0, false))),
      unknown_(Named(unknown_module_->PlaceAt(0, false))),
      guest_(Named(guest_module_->PlaceAt(0, false))) {}

StackId StackReader::StackOf(const Sample& sample, const SampledEvent& event) {
  places_.clear();
  if (sample.mode > PERF_RECORD_MISC_USER) return maker_.StackOf({&guest_, 1}, Unwound::kOutermost);
  Unwound ending = SplitChain(sample, event);
  if (sample.mode == PERF_RECORD_MISC_KERNEL) PutSampledPlaceFirst(sample);
  if (!places_.empty() && places_.back() != kernel_entry_) places_.push_back(kernel_entry_);
  const std::size_t in_kernel = places_.size();
  switch (event.stacks()) {
    case StackKind::kNone: break;
    case StackKind::kChain: FollowChain(sample); break;
    case StackKind::kBranches: ending = FollowBranches(sample); break;
    case StackKind::kDwarf:
      ending = UnwindCopy(sample, event);
      // The kernel's own threads have no program, and nor has one in the midst of exec or exit.
      if (in_kernel > 0 && places_.size() == in_kernel) ending = Unwound::kOutermost;
  }
  if (sample.mode != PERF_RECORD_MISC_KERNEL && in_kernel == 0) PutSampledPlaceFirst(sample);
  if (places_.empty()) places_.push_back(unknown_);
  if (places_.front() == unknown_) {
    maker_.NoteProblem(*unknown_module_,
                       "the recording does not say what was mapped where these samples fell; perf lost that record, "
                       "or left it out, as it can with --overwrite, --switch-output and --no-timestamp");
  }
  return maker_.StackOf(places_, ending);
}

stacks::Unwound StackReader::SplitChain(const Sample& sample, const SampledEvent& event) {
  user_chain_.clear();
  std::uint64_t context = sample.mode == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
  std::size_t depth = 0;
  for (std::size_t index = 0; index < sample.chain.size(); ++index) {
    const std::uint64_t address = sample.chain[index];
    if (address == kContextDeferred) {
      ++trace_.notices["samples whose callers perf recorded apart (fp,defer) were read without them"];
      return Unwound::kUnknown;
    }
    if (address >= PERF_CONTEXT_MAX) {
      context = address;
      continue;
    }
    ++depth;
    if (context == PERF_CONTEXT_USER) user_chain_.push_back(address);
    // A sample of the program may have been taken a moment later, when it had entered the kernel.
    if (context != PERF_CONTEXT_KERNEL || sample.mode == PERF_RECORD_MISC_USER) continue;
    // An interrupt leaves the address of a function's first instruction, so these are not moved back into the call.
    Place* const place = KernelPlace(address);
    if (place != kernel_entry_ || places_.empty() || places_.back() != place) places_.push_back(place);
  }
  const std::size_t most = event.attr.sample_max_stack != 0 ? event.attr.sample_max_stack : PERF_MAX_STACK_DEPTH;
  return depth >= most ? Unwound::kCutShort : Unwound::kOutermost;
}

// Where a chain of frame pointers leaves the code for good, there is no telling whether it ended or broke.
void StackReader::FollowChain(const Sample& sample) {
  const std::size_t first = places_.size();
  for (std::size_t depth = 0; depth < user_chain_.size(); ++depth) {
    // A return address may be the first of another line, or of another function.
    Place* const place = UserPlace(sample, user_chain_[depth] - (depth > 0 ? 1 : 0));
    if (place != unknown_ || places_.size() == first || places_.back() != unknown_) places_.push_back(place);
  }
  if (places_.size() > 1 && places_.back() == unknown_) places_.pop_back();
}

// The processor keeps the calls that have not returned, the latest first.
stacks::Unwound StackReader::FollowBranches(const Sample& sample) {
  const std::size_t calls = sample.branches.size() / Sample::kWordsInBranch;
  if (calls == 0) {
    FollowChain(sample);
    return user_chain_.size() == 1 ? Unwound::kUnknown : Unwound::kOutermost;
  }
  places_.push_back(UserPlace(sample, user_chain_.empty() ? sample.branches[1] : user_chain_[0]));
  for (std::size_t call = 0; call < calls; ++call)
    places_.push_back(UserPlace(sample, sample.branches[call * Sample::kWordsInBranch]));
  return calls >= description_.most_branches ? Unwound::kCutShort : Unwound::kOutermost;
}

stacks::Unwound StackReader::UnwindCopy(const Sample& sample, const SampledEvent& event) {
  if (sample.registers_abi == PERF_SAMPLE_REGS_ABI_NONE) return Unwound::kUnknown;
  const stacks::Registers registers = RegistersOf(sample, event.attr.sample_regs_user);
  if (sample.registers_abi != PERF_SAMPLE_REGS_ABI_64) {
    places_.push_back(UserPlace(sample, registers[stacks::kProgramCounter]));
    return Unwound::kUnknown;
  }
  const std::size_t first = places_.size();
  stacks::Processes& processes = machine_.processes();
  const Unwound ending = stacks::Unwind(processes, sample.pid, processes[sample.pid], registers,
                                        {registers[stacks::kStackPointer], sample.stack}, places_);
  for (std::size_t index = first; index < places_.size(); ++index) Named(*places_[index]);
  return ending;
}

// A precise event's address is older than its stack. As in perf report, the sample is that address's own.
void StackReader::PutSampledPlaceFirst(const Sample& sample) {
  if (!sample.address) return;
  Place* const place =
      sample.mode == PERF_RECORD_MISC_KERNEL ? KernelPlace(*sample.address) : UserPlace(sample, *sample.address);
  const auto function_of = [](const Place* of) { return std::pair(of->frames[0].function, of->frames[0].module); };
  if (!places_.empty() && function_of(places_[0]) == function_of(place)) {
    places_[0] = place;
  } else {
    places_.insert(places_.begin(), place);
  }
}

stacks::Place* StackReader::KernelPlace(std::uint64_t address) {
  Place* const place = Named(machine_.kernel().PlaceAt(address, false));
  return place->frames[0].function == kernel_entry_->frames[0].function ? kernel_entry_ : place;
}

stacks::Place* StackReader::UserPlace(const Sample& sample, std::uint64_t address) {
  stacks::Processes& processes = machine_.processes();
  Place* const place = processes.PlaceAt(sample.pid, processes[sample.pid], address & stacks::kCodeAddressMask, false);
  return place != nullptr ? Named(*place) : unknown_;
}

stacks::Place* StackReader::Named(Place& place) {
  if (!place.frames.empty()) return &place;
  kAddressLimit.Check(++places_named_);
  stacks::Namer& namer = place.module.namer();
  place.calls = namer.CallsAt(place.offset);
  const bool is_unlisted = place.calls[0].function == stacks::kGeneratedCode;
  maker_.MakeFrames(place);
  maker_.NoteProblem(place.module, namer.Problem());
  if (is_unlisted)
    maker_.NoteProblem(place.module, "the program's /tmp/perf-PID.map leaves out some of the code that it generated");
  return &place;
}

}  // namespace ludus::trace::perf_data
