#pragma once

#include <mpi.h>

#include <stdexcept>

#include "lib/text.hpp"

namespace mullion::detail {

/// A call on a window that MPI's standard forbids. It has changed nothing.
class WindowMistake : public std::runtime_error {
 public:
  /// `error_class` is one of MPI's.
  template <class... Pieces>
  [[noreturn, gnu::cold, gnu::noinline]] static void raise(int error_class, Pieces... pieces) {
    throw WindowMistake{error_class, text(pieces...)};
  }

  [[nodiscard]] int error_class() const { return error_class_; }

 private:
  WindowMistake(int error_class, const std::string& message) : std::runtime_error(message), error_class_(error_class) {}

  int error_class_;
};

}  // namespace mullion::detail
