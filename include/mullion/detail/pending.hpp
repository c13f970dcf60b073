#pragma once

#include <concepts>
#include <cstdint>

// The type-erased core behind completion.hpp.
namespace mullion::detail {

enum class Mode : std::uint8_t { blocking, nonblocking, detached };

/// What a Request waits for. The destructor returns once the program's buffers are its own again.
class Pending {
 public:
  Pending() = default;
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  virtual ~Pending() = default;

  /// Whether wait() would return or throw at once.
  virtual bool test() = 0;
  virtual void wait() = 0;
};

/// A borrowed function that says whether a wait is over.
class Condition {
 public:
  template <std::predicate F>
  Condition(const F& function)
      : function_(&function), call_([](const void* erased) -> bool { return (*static_cast<const F*>(erased))(); }) {}

  bool operator()() const { return call_(function_); }

 private:
  const void* function_;
  bool (*call_)(const void*);
};

/// Waits until `done`, which tests some requests. Their teams' timeouts apply meanwhile.
void wait_for_any(Condition done);

/// Does what the process's started calls can do without waiting.
void advance_pending_work();

[[noreturn]] void refuse_empty_future();

}  // namespace mullion::detail
