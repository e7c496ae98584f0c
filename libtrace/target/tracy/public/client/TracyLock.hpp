#pragma once

#include "TracyScoped.hpp"

#ifdef TRACY_ENABLE
namespace tracy {

// Makes a span of each wait for one lock. Call AfterLock only if BeforeLock gave true.
class LockableCtx {
 public:
  explicit LockableCtx(const SourceLocationData* location) : name_{location, 0, {}} {}
  LockableCtx(const LockableCtx&) = delete;
  LockableCtx& operator=(const LockableCtx&) = delete;

  bool BeforeLock() { return ludus_tracy_begin_wait(&name_) != 0; }
  void AfterLock() { ludus_tracy_end(__atomic_load_n(&name_.site, __ATOMIC_RELAXED)); }
  void AfterTryLock(bool /*acquired*/) {}
  void AfterUnlock() {}
  void Mark(const SourceLocationData* /*location*/) {}
  void CustomName(const char* name, size_t size) { ludus_tracy_name_lock(&name_, name, size); }

 private:
  ludus_tracy_lock_name name_;
};

class SharedLockableCtx : public LockableCtx {
 public:
  using LockableCtx::LockableCtx;

  bool BeforeLockShared() { return BeforeLock(); }
  void AfterLockShared() { AfterLock(); }
  void AfterTryLockShared(bool /*acquired*/) {}
  void AfterUnlockShared() {}
};

template <class Mutex>
class Lockable {
 public:
  // Not explicit, so that an array of them can be initialised with braces.
  Lockable(const SourceLocationData* location) : context_(location) {}

  void lock() {
    const Wait wait(context_);
    mutex_.lock();
  }
  bool try_lock() { return mutex_.try_lock(); }
  void unlock() { mutex_.unlock(); }
  void Mark(const SourceLocationData* /*location*/) {}
  void CustomName(const char* name, size_t size) { context_.CustomName(name, size); }

 protected:
  // It ends even if the lock throws.
  class Wait {
   public:
    explicit Wait(LockableCtx& context) : awaited_(context.BeforeLock() ? &context : nullptr) {}
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() {
      if (awaited_ != nullptr) awaited_->AfterLock();
    }

   private:
    LockableCtx* awaited_;
  };

  Mutex mutex_;
  LockableCtx context_;
};

template <class Mutex>
class SharedLockable : public Lockable<Mutex> {
 public:
  using Lockable<Mutex>::Lockable;

  void lock_shared() {
    const typename Lockable<Mutex>::Wait wait(this->context_);
    this->mutex_.lock_shared();
  }
  bool try_lock_shared() { return this->mutex_.try_lock_shared(); }
  void unlock_shared() { this->mutex_.unlock_shared(); }
};

}  // namespace tracy
#endif
