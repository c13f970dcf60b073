#include <mullion/mullion.h>

#include "test/faults/scene.hpp"

namespace mullion::test {
namespace {

// A failure must reach C as a status and a message. An exception that got through would end the process.
void require(mullion_status status) {
  if (status == MULLION_SUCCESS) return;
  EXPECT_STRNE(mullion_last_error(), "");
  throw Error{status == MULLION_ERROR_TIMEOUT ? ErrorCode::timeout : ErrorCode::mpi, mullion_last_error()};
}

struct HandlesInC {
  HandlesInC() = default;
  HandlesInC(const HandlesInC&) = delete;
  HandlesInC& operator=(const HandlesInC&) = delete;
  ~HandlesInC() {
    mullion_wait(&request);
    mullion_plan_free(&plan);
    mullion_lock_free(&lock);
    for (mullion_region* const handle : {&region, &own, &opened}) mullion_region_free(handle);
    mullion_team_free(&team);
  }

  void make() {
    require(mullion_team_create(MPI_COMM_WORLD, "timeout=10s", &team));
    require(mullion_region_create(team, 8, MULLION_INT32, &region));
    require(mullion_lock_create(team, 0, &lock));
  }

  std::array<std::int32_t, 2> sums{1, 1};  // of the request and the plan, which must not outlive them
  mullion_team team = nullptr;
  mullion_region region = nullptr;
  mullion_region own = nullptr;
  mullion_region opened = nullptr;
  mullion_lock lock = nullptr;
  mullion_plan plan = nullptr;
  mullion_request request = nullptr;
};

struct SetUpInC : HandlesInC {
  void play() {
    make();
    require(mullion_allreduce(team, sums.data(), sums.data(), 1, MULLION_INT32, MULLION_SUM, mullion_blocking()));
  }
  [[nodiscard]] bool is_right() const { return sums[0] == world().size(); }
  static void end(bool /*failed*/) {}
};

struct CallsInC : HandlesInC {
  CallsInC() { make(); }

  void play() {
    const auto sum = [&](std::int32_t& value, mullion_how how) {
      require(mullion_allreduce(team, &value, &value, 1, MULLION_INT32, MULLION_SUM, how));
    };
    sum(sums[0], mullion_nonblocking(&request));
    sum(sums[1], mullion_persistent(&plan));
    require(mullion_plan_start(plan, mullion_blocking()));
    require(mullion_wait(&request));
    require(mullion_allgatherv(team, &one, gathered.data(), counts.data(), nullptr, MULLION_INT32, mullion_blocking()));
    require(mullion_sendrecv(team, &one, 1, right, got.data(), 1, left, MULLION_INT32, mullion_blocking()));

    mullion_key key{};
    require(mullion_region_create_one_sided(team, 1, MULLION_INT32, &own));
    require(mullion_region_key(own, &key));
    require(mullion_region_open(team, &key, MULLION_INT32, &opened, nullptr));
    require(mullion_lock_acquire(lock));
    require(mullion_put_strided(region, right, 0, 2, &one, 1, 1, mullion_detached()));
    require(mullion_lock_release(lock));
    require(mullion_atomic_apply(region, right, 0, MULLION_SUM, &one, &got[1], 1, mullion_blocking()));
    require(mullion_barrier(team, mullion_blocking()));
  }

  [[nodiscard]] bool is_right() const {
    return sums == std::array{ranks, ranks} && got == std::array{1, 1} && std::ranges::count(gathered, 1) == ranks;
  }

  void end(bool failed) const {
    if (failed) mullion_team_abort(team, nullptr);
    meet();
  }

  int ranks = world().size();
  int right = (world().rank() + 1) % ranks;
  int left = (world().rank() + ranks - 1) % ranks;
  std::int32_t one = 1;
  std::array<std::int32_t, 2> got{};
  std::vector<std::int64_t> counts = std::vector<std::int64_t>(static_cast<std::size_t>(ranks), 1);
  std::vector<std::int32_t> gathered = std::vector(counts.size(), 0);
};

TEST(Faults, WhileHandlesAreMadeInC) { fail_each_in_turn<SetUpInC>(Victims::all); }

TEST(Faults, InCallsFromC) { fail_each_in_turn<CallsInC>(Victims::last); }

}  // namespace
}  // namespace mullion::test
