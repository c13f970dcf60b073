#pragma once

#include <mullion/error.hpp>

#include <stdexcept>
#include <string>

#include "coll/select/selector.hpp"

namespace mullion::test {

/// Whether `tune` parses. Throws unless it either gives every call a choice that can serve, or is a proper Error.
inline bool try_tuning(const std::string& tune) {
  static const detail::Shape shape = detail::Shape::blocked(7, 4);
  try {
    const detail::Selector selector{shape, {.tune = tune}};
    for (const Collective collective : {Collective::allreduce, Collective::allgather, Collective::alltoallv}) {
      const detail::Selection selection = selector.select(collective, 4096);
      if (selection.algorithm->collective != collective || !selection.algorithm->serves(shape.size()) ||
          selection.radix < 2 || selection.slice_bytes < 64) {
        throw std::logic_error{"a choice that cannot serve, from " + tune};
      }
    }
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_setting || !std::string_view{error.what()}.starts_with("MULLION_TUNE")) throw;
    return false;
  }
}

}  // namespace mullion::test
