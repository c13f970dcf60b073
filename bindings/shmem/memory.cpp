// The symmetric heap, and the one-sided operations that loads and stores do not serve.
#include <bit>

#include "bindings/shmem/runtime.hpp"
#include "rma/team/guard.hpp"

namespace mullion::detail::shmem {
namespace {

bool is_pe(int pe) { return pe >= 0 && pe < near_heap.pes; }

// Runs `access(memory)`, which goes to `pe`.
void access_pe(Call call, int pe, auto access) {
  run(call, [&](Runtime& runtime) {
    if (!is_pe(pe)) refuse_pe(pe, near_heap.pes, "job");
    access(runtime.memory);
  });
}

std::string no_block_at(const void* address) {
  return text("the address ", address_text(address),
              " is not that of a block in the symmetric heap, or that has been freed");
}

}  // namespace

void* allocate(Call call, std::size_t bytes, std::size_t alignment) noexcept {
  return run(call, [&](Runtime& runtime) -> void* {
    if (bytes == 0) return nullptr;
    SymmetricHeap& heap = runtime.memory.heap;
    runtime.memory.quiet();
    std::byte* const block = std::has_single_bit(alignment) ? heap.allocate(bytes, alignment) : nullptr;
    near_heap.bytes = heap.grown().size();
    near_heap.bytes_with_atomics = heap.is_exposed() ? 0 : heap.grown().size();
    if (block == nullptr && runtime.explains)
      say(call, text("there is no room for ", bytes, " bytes that are aligned to ", alignment));
    return block;
  });
}

// No PE may write to the new block before its owner has filled it.
void* reallocate(Call call, void* block, std::size_t bytes) noexcept {
  if (block == nullptr) return allocate(call, bytes, 1);
  if (bytes == 0) return deallocate(call, block), nullptr;
  const std::optional<std::size_t> old_bytes = run(call, [&](Runtime& runtime) {
    runtime.memory.check_symmetric(bytes_at(block, 1));
    return runtime.memory.heap.size_of(static_cast<std::byte*>(block));
  });
  if (!old_bytes) return say(call, no_block_at(block)), nullptr;
  void* const moved = allocate(call, bytes, 1);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, block, std::min(bytes, *old_bytes));
  deallocate(call, block);
  return moved;
}

// A static object's destructor may come after shmem_finalize.
void deallocate(Call call, void* block) noexcept {
  if (block == nullptr || (Runtime::current == nullptr && near_heap.pes > 0)) return;
  run(call, [&](Runtime& runtime) {
    auto* const start = static_cast<std::byte*>(block);
    if (!runtime.memory.heap.size_of(start)) end_job(call, no_block_at(block));
    barrier(call, SHMEM_TEAM_WORLD);
    runtime.memory.heap.free(start);
  });
}

bool is_accessible(Call call, const void* address, int pe) noexcept {
  return run(call, [&](Runtime& runtime) { return is_pe(pe) && runtime.memory.is_symmetric(bytes_at(address, 1)); });
}

void* pointer_to(Call call, const void* address, int pe) noexcept {
  return is_accessible(call, address, pe) ? Runtime::current->memory.direct(bytes_at(address, 1).data(), pe) : nullptr;
}

void put(Call call, void* to, const void* from, Elements elements, int pe, Mode mode) noexcept {
  access_pe(call, pe, [&](SymmetricMemory& memory) {
    memory.put(static_cast<std::byte*>(to), bytes_at(from, bytes_of(elements)), pe, mode);
  });
}

void get(Call call, void* to, const void* from, Elements elements, int pe, Mode mode) noexcept {
  access_pe(call, pe, [&](SymmetricMemory& memory) {
    memory.get(bytes_at(to, bytes_of(elements)), static_cast<const std::byte*>(from), pe, mode);
  });
}

void put_strided(Call call, void* to, const void* from, Strides strides, Elements elements, int pe) noexcept {
  access_pe(call, pe, [&](SymmetricMemory& memory) {
    memory.put(strided(to, strides.to, elements), strided(from, strides.from, elements), elements.count, elements.size,
               pe);
  });
}

void get_strided(Call call, void* to, const void* from, Strides strides, Elements elements, int pe) noexcept {
  access_pe(call, pe, [&](SymmetricMemory& memory) {
    memory.get(strided(to, strides.to, elements), strided(from, strides.from, elements), elements.count, elements.size,
               pe);
  });
}

void put_with_signal(Call call, void* to, const void* from, Elements elements, Flag flag, int pe) noexcept {
  if (flag.op != SHMEM_SIGNAL_SET && flag.op != SHMEM_SIGNAL_ADD)
    refuse(call, "the operator", flag.op, "is neither SHMEM_SIGNAL_SET nor SHMEM_SIGNAL_ADD");
  access_pe(call, pe, [&](SymmetricMemory& memory) {
    memory.put_signal(static_cast<std::byte*>(to), bytes_at(from, bytes_of(elements)), flag.address,
                      flag.op == SHMEM_SIGNAL_ADD ? Signal::add : Signal::set, flag.value, pe);
  });
}

void update(Call call, AtomicOp op, std::span<std::byte> word, const void* operands, void* result, int pe,
            Mode mode) noexcept {
  const auto* const operand = static_cast<const std::byte*>(operands);
  access_pe(call, pe, [&](SymmetricMemory& memory) {
    memory.update({op, word, operand, operand + word.size(), static_cast<std::byte*>(result)}, pe, mode);
  });
}

void wait(Call call, std::span<const std::byte> watched, Condition arrived) noexcept {
  run(call, [&](Runtime& runtime) { runtime.memory.wait(watched, arrived); });
}

void note_miss(Call call, std::span<const std::byte> watched) noexcept {
  run(call, [&](Runtime& runtime) { runtime.memory.check_symmetric(watched); });
  poll();
}

// A thread that MPI does not admit leaves the chores to one that it does.
void poll() noexcept {
  if (Runtime::current != nullptr && (is_thread_admitted || mpi_allows_this_thread())) do_chores_of_poll();
}

void send_gathered() noexcept {
  if (Runtime::current != nullptr) Runtime::current->memory.send_gathered();
}

void quiet(Call call) noexcept {
  run(call, [](Runtime& runtime) { runtime.memory.quiet(); });
}

}  // namespace mullion::detail::shmem
