// OpenSHMEM's collectives are Mullion's. They need no symmetric buffers, so only a destination is checked for that.
#include <mullion/collectives.hpp>
#include <mullion/uneven.hpp>

#include "bindings/shmem/runtime.hpp"
#include "lib/kernels/kernels.hpp"

namespace mullion::detail::shmem {
namespace {

// A call's two buffers. Programs pass a source that lies within the destination, and that is copied first.
struct BufferPair {
  BufferPair(const Runtime& runtime, std::span<std::byte> destination, std::span<const std::byte> source)
      : to(destination), from(source) {
    runtime.memory.check_symmetric(to);
    if (!overlap(to, from)) return;
    copy.assign(from.begin(), from.end());
    from = copy;
  }

  std::span<std::byte> to;
  std::span<const std::byte> from;
  std::vector<std::byte> copy;
};

// Runs `collective(runtime, team)`.
void run_on_team(Call call, shmem_team_t handle, auto collective) {
  run(call, [&](Runtime& runtime) { collective(runtime, runtime.teams.find(handle).team()); });
}

Elements for_each_pe(Elements block, const Team& team) {
  return {std::min(bytes_of(block) / block.size, largest_size / at(team.size())) * at(team.size()), block.size};
}

}  // namespace

void synchronize(Call call, shmem_team_t team) noexcept {
  run_on_team(call, team, [](Runtime& /*runtime*/, const Team& pes) { barrier(pes); });
}

void broadcast(Call call, shmem_team_t team, void* to, const void* from, Elements elements, int root,
               RootsCopy copy) noexcept {
  run_on_team(call, team, [&](Runtime& runtime, const Team& pes) {
    if (root < 0 || root >= pes.size()) refuse_pe(root, pes.size(), copy == RootsCopy::written ? "team" : "active set");
    const std::span destination = bytes_at(to, bytes_of(elements));
    runtime.memory.check_symmetric(destination);
    const bool is_root = pes.rank() == root;
    mullion::broadcast(pes, is_root ? bytes_at(from, destination.size()) : destination, root);
    if (is_root && copy == RootsCopy::written && to != from && !destination.empty())
      move_bytes(to, from, destination.size());
  });
}

void collect(Call call, shmem_team_t team, void* to, const void* from, Elements elements) noexcept {
  run_on_team(call, team, [&](Runtime& runtime, const Team& pes) {
    const std::size_t own = bytes_of(elements);
    std::vector<std::size_t> sizes(at(pes.size()));
    allgather(pes, std::span{&own, 1}, sizes);
    const Layout layout{sizes};
    const BufferPair buffers{runtime, bytes_at(to, layout.total()), bytes_at(from, own)};
    allgatherv(pes, buffers.from, buffers.to, layout);
  });
}

void collect_evenly(Call call, shmem_team_t team, void* to, const void* from, Elements elements) noexcept {
  run_on_team(call, team, [&](Runtime& runtime, const Team& pes) {
    const BufferPair buffers{runtime, bytes_at(to, bytes_of(for_each_pe(elements, pes))),
                             bytes_at(from, bytes_of(elements))};
    allgather(pes, buffers.from, buffers.to);
  });
}

void transpose(Call call, shmem_team_t team, void* to, const void* from, Strides strides, Elements elements) noexcept {
  run_on_team(call, team, [&](Runtime& runtime, const Team& pes) {
    const Elements all = for_each_pe(elements, pes);
    if (strides.to == 1 && strides.from == 1) {
      const BufferPair buffers{runtime, bytes_at(to, bytes_of(all)), bytes_at(from, bytes_of(all))};
      return alltoall(pes, buffers.from, buffers.to);
    }
    std::vector<std::byte> packed(bytes_of(all));
    const Strided dense = strided(packed.data(), 1, all);
    copy_elements(dense, strided(from, strides.from, all), all.count, all.size);
    alltoall(pes, inplace(packed));
    runtime.memory.put(strided(to, strides.to, all), dense, all.count, all.size, near_heap.own_pe);
  });
}

void reduce(Call call, shmem_team_t team, void* to, const void* from, std::size_t count, DType type,
            Op::Kind op) noexcept {
  run_on_team(call, team, [&](Runtime& runtime, const Team& pes) {
    const std::size_t bytes = bytes_of({count, size_of(type)});
    if (to == from) {
      runtime.memory.check_symmetric(bytes_at(to, bytes));
      return allreduce(pes, inplace(Buffer{to, count, type}), Op{op});
    }
    const BufferPair buffers{runtime, bytes_at(to, bytes), bytes_at(from, bytes)};
    allreduce(pes, Buffer{static_cast<const void*>(buffers.from.data()), count, type}, Buffer{to, count, type}, Op{op});
  });
}

}  // namespace mullion::detail::shmem
