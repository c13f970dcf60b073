// For one GPU and one process. The reduction kernel against a copy of as many bytes, and each protocol against the
// simple one, with streams in place of ranks: processes would take turns on the GPU.
#include <mullion/mullion.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>

#include "bench/harness/bare_gpu.hpp"
#include "bench/harness/contest.hpp"
#include "bench/harness/device_array.hpp"
#include "coll/check/single_pass.hpp"
#include "coll/execute/plan_cache.hpp"
#include "gpu/execute/launches.hpp"
#include "gpu/execute/mailbox.hpp"
#include "gpu/runtime/runtime.hpp"
#include "gpu/runtime/vendor.hpp"
#include "lib/limits.hpp"

namespace mullion::bench {
namespace {

using namespace detail;

constexpr int calls_in_round = 20;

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
  const DeviceArray<T> a{count + skew, 1};
  const DeviceArray<T> b{count, 2};
  const DeviceArray<T> sum{count, 0};
  const DeviceArray<T> original{count * 3 / 2, 3};
  const DeviceArray<T> copy{count * 3 / 2, 3};
  return {round_of([=] {
            gpu::combine<T>({a.elements().subspan(skew), b.elements()}, {sum.elements()}, Op::sum, gpu::on(nullptr));
          }),
          round_of([=] {
            check_gpu(hipMemcpyAsync(copy.bytes(), original.bytes(), bytes * 3 / 2, hipMemcpyDeviceToDevice, nullptr),
                      "hipMemcpyAsync");
          }),
          [=] { return sum.holds(3); }};
}

// An allreduce by the library's kernels and default algorithm, between ranks that are streams.
class StreamRanks {
 public:
  StreamRanks(int ranks, std::size_t count)
      : shape_(Shape::blocked(ranks, ranks)),
        call_{{.bytes = count * sizeof(float), .collective = Collective::allreduce, .type = DType::float32}},
        alarm_(gpu_runtime().take_pinned(device_, sizeof(Alarm))) {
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

  // Through the FIFOs, or as if the buffers lay in regions.
  enum class Memory : std::uint8_t { plain, region };

  std::function<void()> allreduce(Memory memory, GpuProtocol protocol = GpuProtocol::automatic) {
    const Arithmetic sum = arithmetic_of(call_.signature, shape_.size());
    const Selection selection =
        Selector{shape_, {}, MemoryKind::device}.select(Collective::allreduce, call_.signature.bytes);
    const SinglePass pass{shape_, call_, selection, {}};
    SinglePass::Buffers buffers{};
    for (std::size_t i = 0; i < ranks_.size(); ++i) buffers[i] = {ranks_[i].input.bytes(), ranks_[i].output.bytes()};
    std::vector<std::shared_ptr<const Program>> programs;
    std::vector<SinglePassCode> passes;
    for (int rank = 0; rank < shape_.size(); ++rank) {
      programs.push_back(std::make_shared<Program>(
          device_, Schedule::build(selection.algorithm->recipe, shape_, rank, problem_of(call_, {}, selection)), sum,
          Slicing{FifoKind::lines, protocol, ranks_[at(rank)].table}));
      if (memory == Memory::plain || call_.signature.bytes < SinglePassCode::smallest) continue;
      std::size_t done = 0;
      pass.fill(passes.emplace_back(SinglePassCode{rank, shape_.size(), 1, {sum}}).folds, done,
                SinglePass::Ranks{}.set(at(rank)), buffers);
    }
    const auto timeout = static_cast<std::uint64_t>(std::chrono::seconds{10} / tick_length(device_));
    const Vigil vigil{reinterpret_cast<Alarm*>(alarm_.get()), failed_.data(), timeout, timeout};
    return [this, programs, passes, sum, vigil] {
      for (std::size_t i = 0; i < programs.size(); ++i) {
        Rank& rank = ranks_[i];
        rank.launches.start(programs[i],
                            {.input = rank.input.bytes(),
                             .output = rank.output.bytes(),
                             .arithmetic = sum,
                             .fifos = rank.table,
                             .vigil = vigil},
                            passes.empty() ? nullptr : &passes[i], {}, {rank.stream});
      }
    };
  }

  std::function<void()> bare_allreduce() {
    BareAllreduce bare{static_cast<unsigned>(ranks_.size()), call_.signature.bytes / sizeof(float)};
    bare.arrivals = arrivals_.data();
    for (std::size_t i = 0; i < ranks_.size(); ++i) {
      bare.inputs[i] = ranks_[i].input.data();
      bare.outputs[i] = ranks_[i].output.data();
    }
    return [this, bare]() mutable {
      ++bare.calls;
      for (unsigned rank = 0; rank < bare.ranks; ++rank) bare.start(rank, ranks_[rank].stream);
    };
  }

  [[nodiscard]] bool is_right() const {
    return failed_.holds(0) && std::ranges::all_of(ranks_, [&](const Rank& rank) {
             return rank.output.held(static_cast<float>(ranks_.size()));
           });
  }

 private:
  struct Rank {
    Rank(Device device, std::size_t count, std::span<const std::byte> entries)
        : input(count, 1),
          output(count, 0),
          fifos(gpu_runtime().take_on(device, entries.size())),
          launches(device, std::nullopt) {
      gpu_runtime().copy(device, fifos.get(), entries);
      check_gpu(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "hipStreamCreateWithFlags");
    }
    Rank(const Rank&) = delete;
    Rank& operator=(const Rank&) = delete;
    ~Rank() { succeeds(hipStreamDestroy(stream)); }

    DeviceArray<float> input;
    DeviceArray<float> output;
    PooledMemory fifos;
    FifoTable table;
    Launches launches;
    hipStream_t stream = nullptr;
  };

  Device device_ = current_device();
  Shape shape_;
  Call call_;
  DeviceArray<unsigned> arrivals_{std::size_t{BareAllreduce::most_blocks} * BareAllreduce::most_ranks, 0};
  DeviceArray<std::uint32_t> failed_{1, 0};
  PooledMemory alarm_;
  std::vector<DeviceMemory> mailboxes_;
  std::deque<Rank> ranks_;
};

using Contestant = std::function<void()> (*)(StreamRanks&);

void add_series(std::string_view name, Contestant ours, Contestant rival) {
  for (const int ranks : {2, 4}) {
    for (std::size_t kibibytes = 1; kibibytes <= 65536; kibibytes *= 4) {
      add_cell(text(name, "/", ranks, "_ranks/", kibibytes, "k"), [=] {
        const auto team = std::make_shared<StreamRanks>(ranks, (kibibytes << 10U) / sizeof(float));
        return Match{round_of(ours(*team)), round_of(rival(*team)), [team] { return team->is_right(); }};
      });
    }
  }
}

template <GpuProtocol Protocol>
std::function<void()> by_fifos(StreamRanks& team) {
  return team.allreduce(StreamRanks::Memory::plain, Protocol);
}
std::function<void()> on_regions(StreamRanks& team) { return team.allreduce(StreamRanks::Memory::region); }
std::function<void()> bare(StreamRanks& team) { return team.bare_allreduce(); }

void add_cells() {
  for (const std::size_t mebibytes : {1U, 64U, 512U}) {
    const std::size_t bytes = mebibytes << 20U;
    add_cell(text("sum/float32/", mebibytes, "m"), [=] { return sum_against_copy<float>(bytes, 0); });
    add_cell(text("sum/bfloat16/", mebibytes, "m"), [=] { return sum_against_copy<BFloat16>(bytes, 0); });
    add_cell(text("misaligned_sum/float32/", mebibytes, "m"), [=] { return sum_against_copy<float>(bytes, 1); });
  }
  add_series("region", on_regions, bare);
  add_series("plain", by_fifos<GpuProtocol::automatic>, bare);
  add_series("ll", by_fifos<GpuProtocol::ll>, by_fifos<GpuProtocol::simple>);
  add_series("ll128", by_fifos<GpuProtocol::ll128>, by_fifos<GpuProtocol::simple>);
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
