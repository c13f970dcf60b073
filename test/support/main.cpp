// Runs the tests on every rank. Rank 0 reports as usual, and the others speak only of failures.
#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "test/support/support.hpp"

namespace mullion::test {
namespace {

class FailurePrinter : public testing::EmptyTestEventListener {
 public:
  explicit FailurePrinter(int rank) : rank_(rank) {}

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::fprintf(stderr, "rank %d FAILED at %s:%d\n%s\n", rank_,
                 result.file_name() != nullptr ? result.file_name() : "?", result.line_number(), result.message());
  }

 private:
  int rank_;
};

}  // namespace

const Team& world() {
  static const Team team{MPI_COMM_WORLD};
  return team;
}

void meet() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; done == 0; sched_yield()) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

std::vector<std::string> all_ids() {
  std::array<char, 64> own{};
  member_id().copy(own.data(), own.size() - 1);
  std::vector<decltype(own)> all(static_cast<std::size_t>(world().size()));
  allgather(world(), std::span{&own, 1}, all);
  std::vector<std::string> ids(all.size());
  std::ranges::transform(all, ids.begin(), [](const auto& id) { return id.data(); });
  return ids;
}

bool has_threads() {
  int level = 0;
  MPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE;
}

}  // namespace mullion::test

int main(int argc, char** argv) {
  const bool threads = std::find(argv, argv + argc, std::string_view{"--threads"}) != argv + argc;
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  testing::InitGoogleTest(&argc, argv);
  if (rank != 0) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    const std::unique_ptr<testing::TestEventListener> usual{listeners.Release(listeners.default_result_printer())};
    listeners.Append(std::make_unique<mullion::test::FailurePrinter>(rank).release());
  }
  const int status = RUN_ALL_TESTS();
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  int all_skipped = tests.skipped_test_count() == tests.test_to_run_count() ? 1 : 0;
  PMPI_Allreduce(MPI_IN_PLACE, &all_skipped, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
#ifdef MPICH  // On other MPIs, the tests leave that to MPI_Finalize.
  mullion::stop_progress_thread();
#endif
  MPI_Finalize();
  constexpr int skipped = 77;
  return tests.test_to_run_count() == 0 ? 1 : all_skipped != 0 ? skipped : status;
}
