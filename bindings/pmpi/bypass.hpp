#pragma once

#include <utility>

namespace mullion::detail {

/// While one lives, this thread's calls of MPI's functions for messages are the drop-in's own, and are all forwarded.
class Bypass {
 public:
  Bypass() : was_on_(std::exchange(is_on(), true)) {}
  Bypass(const Bypass&) = delete;
  Bypass& operator=(const Bypass&) = delete;
  ~Bypass() { is_on() = was_on_; }

  static bool& is_on() {
    [[gnu::tls_model("initial-exec")]] static thread_local bool flag = false;
    return flag;
  }

 private:
  bool was_on_;
};

}  // namespace mullion::detail
