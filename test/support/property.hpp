#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace mullion::test {

enum class Shrinking : std::uint8_t { on, off };

/// Checks a RapidCheck property with a fixed seed, so that all ranks and all runs draw the same cases. Under mpiexec
/// shrinking is off, since only some ranks would do it.
template <class Property>
void check_property(int cases, Shrinking shrinking, Property&& property) {
  rc::detail::TestParams parameters;
  parameters.seed = 20;
  parameters.maxSuccess = cases;
  parameters.disableShrinking = shrinking == Shrinking::off;
  const auto result =
      rc::detail::checkTestable(std::forward<Property>(property), rc::detail::TestMetadata{}, parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << report.str();
}

/// Uniform from `low` to `high`, both included.
template <class T>
T draw(T low, T high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(low, static_cast<T>(high + 1)));
}

}  // namespace mullion::test
