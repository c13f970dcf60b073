// On the emulator, whose functions the interposer wraps.
#include <mullion/gpu.hpp>

#include "test/faults/scene.hpp"
#include "test/gpu/memory.hpp"

namespace mullion::test {
namespace {

struct WithGpu {
  void end(bool failed) const {
    if (failed) team.abort();
    EXPECT_GPU(hipStreamSynchronize(stream.get()));  // no kernel is left waiting
    meet();
  }

  OnDevice<int> sums{3000, 1};
  OnDevice<int> received{10};
  OwnStream stream;
  Team team{MPI_COMM_WORLD, {.timeout = std::chrono::seconds{10}, .gpu_blocks = 1}};
  int right = (team.rank() + 1) % team.size();
  int left = (team.rank() + team.size() - 1) % team.size();
};

// The first call on a stream connects the team's GPUs.
struct CallsOnAStream : WithGpu {
  void play() {
    allreduce(team, inplace(sums), Op::sum, gpu::on(stream.get()));
    sendrecv(team, sums.local().first(10), right, received, left, gpu::on(stream.get()));
    gpu::synchronize(team, stream.get());
    barrier(team);
  }
  [[nodiscard]] bool is_right() const {
    return sums.values() == std::vector(3000, team.size()) && received.values() == std::vector(10, team.size());
  }
};

struct DeviceMemoryInOrdinaryCalls : WithGpu {
  void play() {
    allreduce(team, inplace(sums), Op::sum);
    gpu::connect(team);
    const gpu::DeviceRegion<int> region{team, 10};
    region.on(right).put(0, sums.local().first(10));
    barrier(team);
    region.on(left).get(0, received);
    region.close();
  }
  [[nodiscard]] bool is_right() const { return received.values() == std::vector(10, team.size()); }
};

TEST(Faults, InCallsOnAGpusStream) { fail_each_in_turn<CallsOnAStream>(Victims::last); }

TEST(Faults, InCallsOnAGpusMemory) { fail_each_in_turn<DeviceMemoryInOrdinaryCalls>(Victims::last); }

}  // namespace
}  // namespace mullion::test
