#pragma once

#include <mullion/mullion.h>
#include <mullion/mullion.hpp>

#include <memory>

#include "lib/text.hpp"
#include "rma/team/team_state.hpp"

// NOLINTBEGIN(readability-identifier-naming): C's names
struct mullion_team_handle {
  mullion::Team team;
};

struct mullion_plan_handle {
  mullion::Plan plan;
};

struct mullion_lock_handle {
  mullion::Lock lock;
};

struct mullion_region_handle {
  enum class Kind : std::uint8_t { on_host, on_device, opened };

  Kind kind;
  mullion::DType type;
  mullion::detail::RegionView view{};
  mullion::detail::Part opened{};  ///< in place of the view
};
// NOLINTEND(readability-identifier-naming)

// What turns C's arguments into C++'s, and exceptions into status codes.
namespace mullion::detail {

/// Keeps the text of the exception being handled for mullion_last_error().
mullion_status status_of_exception() noexcept;

template <std::invocable Action>
mullion_status guarded(Action action) noexcept {
  try {
    action();
    return MULLION_SUCCESS;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T& required(T* pointer, const char* what) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, what, " is a null pointer");
  return *pointer;
}

inline const Team& team_of(mullion_team team) { return required(team, "the team").team; }

/// Sets `*result` to a new handle around what `make()` returns, or to null if that throws.
template <class Handle, class Make>
mullion_status make_handle(Handle** result, Make make) noexcept {
  return guarded([&] {
    required(result, "the place for the handle") = nullptr;
    *result = std::make_unique<Handle>(make()).release();
  });
}

template <class Handle>
void free_handle(Handle** handle) noexcept {
  if (handle != nullptr) std::unique_ptr<Handle>{std::exchange(*handle, nullptr)}.reset();
}

/// What `read()` makes of a collective's arguments. If it throws, the call still takes a number, so that ranks whose
/// call was good learn of it.
template <std::invocable Read>
auto admitted(const Team& team, Read read) {
  try {
    return read();
  } catch (const Error&) {
    TeamAccess::state_of(team).context.monitor.refuse();
    throw;
  }
}

DType dtype_for(mullion_type type);
Op op_for(mullion_op op);

/// `count` elements at `data`. An Error if that cannot be.
View view_for(const void* data, std::int64_t count, DType type);

/// A mullion_how, once checked.
class HowInC {
 public:
  enum class Kind : std::uint8_t { blocking, nonblocking, detached, persistent, on_stream };

  /// Sets its request or plan to null.
  explicit HowInC(mullion_how how);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] gpu::Stream stream() const { return static_cast<ihipStream_t*>(pointer_); }

  /// An Error for a plan or a stream.
  [[nodiscard]] Mode mode() const;

  /// These give the caller what it has asked for.
  void deliver(std::unique_ptr<Pending> pending) const;
  void deliver(Plan plan) const;

 private:
  Kind kind_;
  void* pointer_;
};

}  // namespace mullion::detail
