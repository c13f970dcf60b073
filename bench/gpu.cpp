// For one GPU and one process. The reduction kernel against a copy of as many bytes, and each protocol against the
// simple one, with streams in place of ranks: processes would take turns on the GPU.
#include <mullion/mullion.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>

#include "bench/harness/contest.hpp"
#include "coll/algorithms/catalogue.hpp"
#include "gpu/execute/launches.hpp"
#include "gpu/execute/mailbox.hpp"
#include "gpu/runtime/runtime.hpp"
#include "gpu/runtime/vendor.hpp"
#include "lib/limits.hpp"

namespace mullion::bench {
namespace {

using namespace detail;

constexpr int calls_in_round = 20;

template <class T>
class Array {
 public:
  Array(std::size_t count, float value)
      : count_(count), memory_(gpu_runtime().take_on(current_device(), count * sizeof(T))) {
    const std::vector<T> values(count, static_cast<T>(value));
    gpu_runtime().copy(current_device(), bytes(), std::as_bytes(std::span{values}));
  }

  [[nodiscard]] std::byte* bytes() const { return memory_.get(); }
  [[nodiscard]] std::span<T> elements() const { return {reinterpret_cast<T*>(bytes()), count_}; }

  [[nodiscard]] bool holds(float value) const {
    std::vector<T> values(count_);
    gpu_runtime().copy(current_device(), reinterpret_cast<std::byte*>(values.data()), std::as_bytes(elements()));
    return std::ranges::all_of(values, [value](T found) { return static_cast<float>(found) == value; });
  }

 private:
  std::size_t count_;
  PooledMemory memory_;
};

Round round_of(std::function<void()> start_call) {
  return [start_call = std::move(start_call)] {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls_in_round; ++call) start_call();
    check_gpu(hipDeviceSynchronize(), "hipDeviceSynchronize");
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count() / calls_in_round;
  };
}

// Both read and write three times `bytes` in all, so the ratio is that of their bytes per second.
template <class T>
Match sum_against_copy(std::size_t bytes, std::size_t skew) {
  const std::size_t count = bytes / sizeof(T);
  const Array<T> a{count + skew, 1};
  const Array<T> b{count, 2};
  const Array<T> sum{count, 0};
  const Array<T> original{count * 3 / 2, 3};
  const Array<T> copy{count * 3 / 2, 3};
  return {round_of([=] {
            gpu::combine<T>({a.elements().subspan(skew), b.elements()}, {sum.elements()}, Op::sum, gpu::on(nullptr));
          }),
          round_of([=] {
            check_gpu(hipMemcpyAsync(copy.bytes(), original.bytes(), bytes * 3 / 2, hipMemcpyDeviceToDevice, nullptr),
                      "hipMemcpyAsync");
          }),
          [=] { return sum.holds(3); }};
}

// A ring allreduce by the library's executor, between ranks that are streams.
class StreamRanks {
 public:
  StreamRanks(int ranks, std::size_t count)
      : input_(count, 1), alarm_(gpu_runtime().take_pinned(device_, sizeof(Alarm))) {
    std::construct_at(reinterpret_cast<Alarm*>(alarm_.get()));
    const Mailbox mailbox{{nullptr, usual_gpu_blocks, usual_simple_slot_bytes}};
    for (int i = 0; i < ranks * ranks; ++i)
      mailboxes_.push_back(gpu_runtime().allocate_shareable(device_, mailbox.bytes()));
    for (int rank = 0; rank < ranks; ++rank) {
      std::vector<Fifo> fifos;
      for (int peer = 0; peer < ranks; ++peer) {
        std::ranges::copy(
            mailbox.join(mailboxes_[at(rank * ranks + peer)].get(), mailboxes_[at(peer * ranks + rank)].get()),
            std::back_inserter(fifos));
      }
      Rank& added = ranks_.emplace_back(device_, count, std::as_bytes(std::span{fifos}));
      added.table = {reinterpret_cast<Fifo*>(added.fifos.get()), mailbox.table.blocks, mailbox.table.simple_slot_bytes};
    }
  }

  std::function<void()> allreduce(GpuProtocol protocol) {
    const auto ranks = static_cast<int>(ranks_.size());
    const Arithmetic sum = Arithmetic::of(DType::float32, Op::sum, ranks);
    const auto ring = std::ranges::find_if(catalogue(), [](const Algorithm& algorithm) {
      return algorithm.collective == Collective::allreduce && algorithm.name == "ring";
    });
    std::vector<std::shared_ptr<const Program>> programs;
    for (const Rank& rank : ranks_) {
      const Problem problem{Collective::allreduce, input_.elements().size()};
      programs.push_back(std::make_shared<Program>(
          device_,
          Schedule::build(ring->recipe, Shape::blocked(ranks, ranks), static_cast<int>(programs.size()), problem), sum,
          Slicing{FifoKind::lines, protocol, rank.table}));
    }
    const auto timeout = static_cast<std::uint64_t>(std::chrono::seconds{10} / tick_length(device_));
    const Vigil vigil{reinterpret_cast<Alarm*>(alarm_.get()), failed_.elements().data(), timeout, timeout};
    return [this, programs, sum, vigil] {
      for (std::size_t i = 0; i < programs.size(); ++i) {
        Rank& rank = ranks_[i];
        rank.launches.start(programs[i],
                            {.input = input_.bytes(),
                             .output = rank.output.bytes(),
                             .arithmetic = sum,
                             .fifos = rank.table,
                             .vigil = vigil},
                            {}, rank.stream);
      }
    };
  }

  // It clears the outputs, so that each round must write them anew.
  [[nodiscard]] bool is_right() const {
    return failed_.holds(0) && std::ranges::all_of(ranks_, [&](const Rank& rank) {
             const bool holds_sum = rank.output.holds(static_cast<float>(ranks_.size()));
             gpu_runtime().zero(device_, std::as_writable_bytes(rank.output.elements()));
             return holds_sum;
           });
  }

 private:
  struct Rank {
    Rank(Device device, std::size_t count, std::span<const std::byte> entries)
        : output(count, 0), fifos(gpu_runtime().take_on(device, entries.size())), launches(device, std::nullopt) {
      gpu_runtime().copy(device, fifos.get(), entries);
      check_gpu(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "hipStreamCreateWithFlags");
    }
    Rank(const Rank&) = delete;
    Rank& operator=(const Rank&) = delete;
    ~Rank() { succeeds(hipStreamDestroy(stream)); }

    Array<float> output;
    PooledMemory fifos;
    FifoTable table;
    Launches launches;
    hipStream_t stream = nullptr;
  };

  Device device_ = current_device();
  Array<float> input_;
  Array<std::uint32_t> failed_{1, 0};
  PooledMemory alarm_;
  std::vector<DeviceMemory> mailboxes_;
  std::deque<Rank> ranks_;
};

Match against_simple(GpuProtocol protocol, int ranks, std::size_t bytes) {
  const auto team = std::make_shared<StreamRanks>(ranks, bytes / sizeof(float));
  return {round_of(team->allreduce(protocol)), round_of(team->allreduce(GpuProtocol::simple)),
          [team] { return team->is_right(); }};
}

void add_cells() {
  for (const std::size_t mebibytes : {1U, 64U, 512U}) {
    const std::size_t bytes = mebibytes << 20U;
    add_cell(text("sum/float32/", mebibytes, "m"), [=] { return sum_against_copy<float>(bytes, 0); });
    add_cell(text("sum/bfloat16/", mebibytes, "m"), [=] { return sum_against_copy<BFloat16>(bytes, 0); });
    add_cell(text("misaligned_sum/float32/", mebibytes, "m"), [=] { return sum_against_copy<float>(bytes, 1); });
  }
  for (const GpuProtocol protocol : {GpuProtocol::ll, GpuProtocol::ll128}) {
    for (const int ranks : {2, 4}) {
      for (std::size_t kibibytes = 1; kibibytes <= 65536; kibibytes *= 4) {
        add_cell(text(protocol == GpuProtocol::ll ? "ll/" : "ll128/", ranks, "_ranks/", kibibytes, "k"),
                 [=] { return against_simple(protocol, ranks, kibibytes << 10U); });
      }
    }
  }
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 2;
  if (mullion::gpu::device_count() == 0 || mullion::detail::ranks_in(MPI_COMM_WORLD) != 1) {
    std::puts("skipped: this benchmark needs a GPU, and one rank");
  } else {
#if defined(MULLION_EMULATOR)
    std::puts("These times are the emulator's, and say nothing of a GPU.");
#endif
    mullion::bench::add_cells();
    status = mullion::bench::run_cells(argc, argv);
  }
  MPI_Finalize();
  return status;
}
