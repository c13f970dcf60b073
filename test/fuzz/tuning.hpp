#pragma once

#include <mullion/error.hpp>

#include <stdexcept>
#include <string>

#include "coll/select/selector.hpp"

// Each of these says whether its text parses. It throws unless that either gives every call a choice that can serve,
// or is a proper Error.
namespace mullion::test {

template <class Check>
bool passes_or_is_refused(std::string_view message_start, Check check) {
  try {
    check();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_setting || !std::string_view{error.what()}.starts_with(message_start)) throw;
    return false;
  }
}

inline void check_choices(const Settings& settings, const detail::TuningFile::Section* section) {
  static const detail::Shape shape = detail::Shape::blocked(7, 4);
  const detail::Selector selector{shape, settings, detail::MemoryKind::host, section};
  for (const Collective collective : {Collective::allreduce, Collective::allgather, Collective::alltoallv}) {
    const detail::Selection selection = selector.select(collective, 4096);
    if (selection.algorithm->collective != collective || !selection.algorithm->serves(shape.size()) ||
        selection.radix < 2 || selection.slice_bytes < 64) {
      throw std::logic_error{"a choice that cannot serve"};
    }
  }
}

inline bool try_tuning(const std::string& tune) {
  return passes_or_is_refused("MULLION_TUNE", [&] { check_choices({.tune = tune}, nullptr); });
}

inline bool try_tuning_file(const std::string& contents) {
  return passes_or_is_refused("tuning file", [&] {
    for (const auto& section : detail::TuningFile::parse(contents, "any").sections) check_choices({}, &section);
  });
}

}  // namespace mullion::test
