#include "libtrace/target/heap/accounts.hpp"

#include <dlfcn.h>

#include <utility>

#include "libtrace/target/shared/handover.hpp"

// pthread_atfork is a function of musl's, and in glibc only a wrapper that would be linked in with a version of its
// own.
extern "C" {
[[gnu::weak]] int __register_atfork(void (*)(), void (*)(), void (*)(), void*);  // NOLINT(bugprone-reserved-identifier)
#pragma weak pthread_atfork
}

namespace ludus::heap {
namespace {

// A forked child keeps these. Its ledger takes the place of its parent's, so a thread's account stays where it was.
constinit Ledger* ledger = nullptr;
constinit probe::RecorderLink recorder;
constinit bool has_started = false;
constinit bool was_forked = false;
constinit std::optional<Word> sampling_interval;
constinit pthread_key_t exit_key = 0;
constinit std::array<bool, kMostAccounts> taken{};

// For threads that have none of their own, under the mutex.
constexpr std::uint32_t kCommonAccount = 0;

// Its figures stay, for the next thread to add to.
void GiveUpAccount(void* account) {
  this_thread.account = nullptr;
  this_thread.window = {};
  this_thread.ended = true;
  const Locked locked;
  taken[static_cast<Account*>(account) - ledger->accounts.data()] = false;
}

probe::Failure ShareLedger(bool bypassed) {
  if (recorder.IsUnderUnknownFilter()) return probe::Failure::kSeccompFilter;
  const std::uint32_t used = ledger != nullptr ? ledger->Used() : kCommonAccount + 1;
  // A child has its parent's libraries.
  const std::uint32_t findings = ledger != nullptr ? ledger->findings & (kDeepBinding | kOwnEntryPoints) : 0;
  const std::size_t size = sampling_interval ? sizeof(LedgerWithCalls) : sizeof(Ledger);
  const int file = probe::MakeRegionFile("ludus-heap", size);
  if (file < 0) return probe::LastFailure();
  void* const memory =
      mmap(ledger, size, PROT_READ | PROT_WRITE, MAP_SHARED | (ledger != nullptr ? MAP_FIXED : 0), file, 0);
  if (memory != MAP_FAILED) {
    ledger = static_cast<Ledger*>(memory);
    ledger->accounts_used = used;
    ledger->bypassed = bypassed ? 1 : 0;
    ledger->findings = findings;
    if (sampling_interval) StartSampling(static_cast<LedgerWithCalls*>(memory)->calls, *sampling_interval);
  }
  const probe::Failure failure = memory != MAP_FAILED ? recorder.HandOver(file) : probe::Failure::kNoMemory;
  close(file);
  return failure;
}

bool OpenLedger(bool bypassed) {
  was_forked = std::exchange(has_started, true);
  if (!was_forked) {
    recorder.Open(kInvitationVariable);
    for (const char* digit = secure_getenv(kIntervalVariable); digit != nullptr && *digit >= '0' && *digit <= '9';
         ++digit)
      sampling_interval = 10 * sampling_interval.value_or(0) + (*digit - '0');
  }
  if (!recorder.IsInvited()) return false;
  const bool is_ready =
      was_forked || (KeepFromChildren(&process, sizeof process) && pthread_key_create(&exit_key, GiveUpAccount) == 0);
  const probe::Failure failure = is_ready ? ShareLedger(bypassed) : probe::Failure::kRefused;
  if (failure != probe::Failure::kNone) recorder.Report(failure);
  return failure == probe::Failure::kNone;
}

bool Start(bool bypassed = false) {
  // With no environment yet, this is the loader at its own work.
  if (process.state == Process::kFresh && (environ != nullptr || has_started)) {
    const probe::KeepErrno keep_errno;
    int cancel_state = 0;  // malloc is no cancellation point, but connect is.
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (const Locked locked; process.state == Process::kFresh)
      process.state = OpenLedger(bypassed) ? Process::kCounting : Process::kIdle;
    pthread_setcancelstate(cancel_state, nullptr);
  }
  return process.state == Process::kCounting;
}

Account* ClaimAccount() {
  const Locked locked;
  const auto index = static_cast<std::uint32_t>(std::find(taken.begin() + 1, taken.end(), false) - taken.begin());
  if (index == kMostAccounts) return nullptr;
  taken[index] = true;
  ledger->accounts_used = std::max(ledger->Used(), index + 1);
  pthread_setspecific(exit_key, &ledger->accounts[index]);
  return &ledger->accounts[index];
}

Account* OwnAccount() {
  if (this_thread.account == nullptr && !this_thread.ended) {
    this_thread.account = ClaimAccount();
    this_thread.ended = this_thread.account == nullptr;
  }
  return this_thread.account;
}

template <class Change>
void WithAccount(Change change) {
  if (Account* const account = OwnAccount()) return change(*account);
  const Locked locked;
  change(ledger->accounts[kCommonAccount]);
}

// Every other free waits meanwhile, so the sum is of one moment.
void Settle() {
  const Locked locked;
  if (process.unsettled.get() == 0) return;
  const std::uint32_t used = ledger->Used();
  const std::int64_t threads = std::max<std::int64_t>(std::count(taken.begin(), taken.begin() + used, true), 1);
  std::int64_t live = 0;
  static constinit std::array<std::int64_t, kMostAccounts> balances{};
  for (std::uint32_t index = 0; index < used; ++index) live += balances[index] = ledger->accounts[index].Balance();
  const std::int64_t peak = std::max(static_cast<std::int64_t>(ledger->peak_bytes.load()), live);
  if (process.samples.calls != nullptr && static_cast<Word>(peak) > ledger->peak_bytes) ++process.samples.calls->peaks;
  ledger->peak_bytes.store(peak, std::memory_order_relaxed);

  std::int64_t share = threads == 1 ? peak - live : (peak - live) / threads;
  if (threads > 1 && process.settlements < kExactSettlements) ++process.settlements;
  if (threads > 1 && process.settlements == kExactSettlements) share += kPeakToleranceBytes;
  for (std::uint32_t index = 0; index < used; ++index)
    ledger->accounts[index].ceiling.Set(balances[index] + (taken[index] ? share : 0));
  process.unsettled.Set(0);
  if (threads == 1) return;
  // A thread that allocated just now found the flag still raised.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (std::uint32_t index = 0; index < used; ++index) {
    if (ledger->accounts[index].IsAboveCeiling()) process.unsettled.Set(1);
  }
}

void KeepSize(void* block, std::size_t size) {
  const BlockSizes::Outcome outcome = process.sizes.Put(block, size);
  if (outcome != BlockSizes::Outcome::kKept)
    NoteFinding(outcome == BlockSizes::Outcome::kNoMemory ? kSaturated : kUnseenFree);
}

bool MoveWindow(const void* block) {
  return this_thread.account != nullptr && process.sizes.MoveTo(block, this_thread.window);
}

[[gnu::noinline]] void* NoteAnyAllocation(void* block, std::size_t size) {
  ++this_thread.slow_calls;
  if (this_thread.busy || !Start()) {
    if (block != nullptr && !was_forked && process.state != Process::kIdle) process.sizes.Acknowledge(block);
    return block;
  }
  if (block == nullptr) {
    if (size > 0) WithAccount([](Account& account) { account.failures.Add(1); });
    return nullptr;
  }
  KeepSize(block, size);
  Word weight = 0;
  WithAccount([&](Account& account) { weight = Debit(account, size) ? WeightOfSample(account, size) : 0; });
  if (weight > 0) Sample(block, size, weight);
  return block;
}

std::optional<Block> TakeKnown(void* address) {
  BlockSizes::Entry* const entry = process.sizes.Find(address);
  // A thread that is busy may hold the mutex.
  if (entry != nullptr && *entry == BlockSizes::kSampled && !this_thread.busy) {
    *entry = BlockSizes::kVacant;
    return TakeSampled(address);
  }
  const std::optional<std::size_t> size = process.sizes.Take(address);
  return size ? std::optional(Block{*size}) : std::nullopt;
}

// A program's own malloc comes before ours, and may or may not pass requests on.
bool IsBypassed() {
  const Uncounted uncounted;
  const Word mark = AllocationMark();
  const auto allocate = reinterpret_cast<void* (*)(std::size_t)>(dlsym(RTLD_DEFAULT, "malloc"));
  const auto release = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "free"));
  release(allocate(1));
  return AllocationMark() == mark;
}

// Without these, a process would start at its first block, which may never come, or may come in a child of vfork.
[[gnu::constructor(101)]] void StartBeforeMain() {
  Start(process.state == Process::kFresh && IsBypassed());
  if (!recorder.IsInvited()) return;
  const auto in_child = [] {
    for (std::uint32_t index = 0; index < kMostAccounts; ++index)
      taken[index] = ledger != nullptr && &ledger->accounts[index] == this_thread.account;
    Start(ledger != nullptr && ledger->bypassed != 0);
  };
  const Uncounted uncounted;
  __register_atfork != nullptr ? __register_atfork(nullptr, nullptr, in_child, nullptr)
                               : pthread_atfork(nullptr, nullptr, in_child);
}

}  // namespace

constinit Process process;
[[gnu::tls_model("initial-exec")]] constinit __thread Thread this_thread{};

void* NoteAllocationSlowly(void* block, std::size_t size) {
  BlockSizes::Entry* entry = nullptr;
  const bool is_usual = size <= BlockSizes::kMostSmallSize && MoveWindow(block) &&
                        this_thread.window.Find(block, entry) && *entry <= BlockSizes::kVacant;
  return is_usual ? NoteSmall(block, size, *entry) : NoteAnyAllocation(block, size);
}

void* SampleIfChosen(void* block, std::size_t size) {
  if (const Word weight = WeightOfSample(*this_thread.account, size); weight > 0) Sample(block, size, weight);
  return block;
}

void PutBack(void* address, const Block& block) {
  KeepSize(address, block.size);
  if (block.weight > 0) PutSampled(address, block);
}

std::optional<Block> TakeBlock(void* block) {
  if (block == nullptr || process.state != Process::kCounting) return std::nullopt;
  // A forked child knows nothing of the blocks that it inherited, so there an unknown block is no sign of anything.
  const BlockSizes::Entry* const entry = process.sizes.Find(block);
  if ((entry == nullptr || *entry == 0) && !was_forked && !ledger->Has(kSaturated)) NoteFinding(kUnseenAllocation);
  return TakeKnown(block);
}

void NoteFreeSlowly(void* block) {
  if (MoveWindow(block) && NoteUsualFree(block)) return;
  if (const std::optional<Block> freed = TakeBlock(block)) CountFree(*freed);
}

void NoteFinding(Finding finding) {
  if (!this_thread.busy && Start() && !ledger->Has(finding)) ledger->findings |= finding;
}

void CountFree(const Block& block) {
  if (this_thread.busy) return;
  if (process.unsettled.get() != 0) Settle();
  WithAccount([&](Account& account) { Credit(account, block.size); });
  if (block.weight > 0) ChangeNode(block, 0, 0 - block.weight);
}

void Restate(void* block, std::size_t size) {
  std::optional<Block> counted = this_thread.busy ? std::nullopt : TakeKnown(block);
  if (!counted) return;
  const Word change = size - std::exchange(counted->size, size);
  // The bytes that it was sampled by stay as they were, unless it stands for itself.
  if (counted->weight > 0 && counted->weight + change == size) {
    ChangeNode(*counted, change, change);
    counted->weight = size;
  }
  PutBack(block, *counted);
  WithAccount([&](Account& account) {
    account.allocated_bytes.Add(change);
    if (account.stretch_bytes == 0) return;
    account.next_sample.Add(change);
    account.stretch_end += change;
  });
}

}  // namespace ludus::heap

extern "C" [[gnu::visibility("default")]] const ludus::heap::Account* ludus_heap_thread_account() {
  using namespace ludus::heap;
  return !this_thread.busy && Start() && ledger->bypassed == 0 ? OwnAccount() : nullptr;
}
