#pragma once

#include <mullion/mullion.h>

#include "test/support/support.hpp"

namespace mullion::test {

inline testing::AssertionResult succeeds(mullion_status status) {
  if (status == MULLION_SUCCESS) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << mullion_last_error();
}

inline void expect_status(mullion_status status, mullion_status expected, const std::string& pattern) {
  EXPECT_EQ(status, expected) << pattern;
  EXPECT_THAT(mullion_last_error(), testing::ContainsRegex(pattern));
}

/// A team of all ranks, by the C API.
class InC : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(succeeds(mullion_team_create(MPI_COMM_WORLD, "timeout=60s", &team))); }
  void TearDown() override { mullion_team_free(&team); }

  void meet_in_c() const { EXPECT_TRUE(succeeds(mullion_barrier(team, now))); }

  mullion_team team = nullptr;
  const mullion_how now = mullion_blocking();
  const int rank = world().rank();
  const int ranks = world().size();
  const int right = (rank + 1) % ranks;
  const int left = (rank + ranks - 1) % ranks;
};

}  // namespace mullion::test
