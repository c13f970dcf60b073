#pragma once

#include <mullion/completion.hpp>

#include <memory>

namespace mullion {

struct Persistent {};

/// As a collective's last argument: check and prepare the call, and return a Plan that starts it.
inline constexpr Persistent persistent{};

/// The last argument of a collective, which says how it completes. It is the same on all ranks.
template <class How>
concept CollectiveCompletion = Completion<How> || std::same_as<How, Persistent>;

namespace detail {
struct PreparedCall;
}

/// A collective that can be started any number of times. Its buffers must stay where they are until the last of those
/// is complete; each reads and writes them afresh.
class [[nodiscard]] Plan {
 public:
  /// A plan that tests false.
  Plan() = default;

  /// For the library's use.
  explicit Plan(std::shared_ptr<const detail::PreparedCall> call) : call_(std::move(call)) {}

  Plan(Plan&&) noexcept = default;
  Plan& operator=(Plan&&) noexcept = default;
  ~Plan() = default;

  explicit operator bool() const noexcept { return call_ != nullptr; }

  /// Collective. Starts the call, in the team's order of calls.
  Request start() const;

 private:
  std::shared_ptr<const detail::PreparedCall> call_;
};

}  // namespace mullion
