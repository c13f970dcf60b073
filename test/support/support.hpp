#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <mullion/mullion.hpp>

#include <functional>
#include <string>
#include <vector>

namespace mullion::test {

/// A team of all ranks, for tests that leave it whole. It is a static, and so outlives MPI_Finalize.
const Team& world();

/// A barrier that needs nothing of Mullion, and yields the core.
void meet();

/// Collective. Every rank's member_id().
std::vector<std::string> all_ids();

/// Whether the tests were started with --threads.
bool has_threads();

/// Expects an Error with this code, whose message matches the regular expression.
inline void expect_error(ErrorCode code, const std::string& pattern, const std::function<void()>& action) {
  try {
    action();
    ADD_FAILURE() << "no Error; expected one like: " << pattern;
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::ContainsRegex(pattern));
    EXPECT_EQ(error.code(), code) << error.what();
  }
}

}  // namespace mullion::test
