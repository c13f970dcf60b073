// Put and get on a window.
#include <algorithm>

#include "rma/mpi/datatype.hpp"
#include "rma/mpi/window.hpp"

namespace mullion::detail {
namespace {

// Calls `transfer(target, bytes before, bytes, layout at the target)` for pieces of a section that MPI can count.
template <class Transfer>
void in_typed_pieces(Target target, const Section& section, std::size_t element_size, std::size_t done,
                     const Transfer& transfer) {
  const std::size_t bytes = section.size() * element_size;
  if (bytes <= most_bytes_in_a_call || section.size() == 1) {
    return transfer(target, done, static_cast<int>(bytes), Datatype::of_section(section, element_size).get());
  }
  auto halved = section.dimensions();
  auto& [count, stride] = *std::ranges::find_if(halved, [](const auto& d) { return d.count.value() > 1; });
  const std::size_t whole = count.value();
  const std::size_t half = whole / 2;
  count = half;
  in_typed_pieces(target, Section{0, halved}, element_size, done, transfer);
  count = whole - half;
  in_typed_pieces(target + half * stride.value() * element_size, Section{0, halved}, element_size,
                  done + bytes / whole * half, transfer);
}

}  // namespace

void Window::put(Target target, std::span<const std::byte> bytes) const {
  in_pieces(bytes.size(), most_bytes_in_a_call, [&](std::size_t done, int count) {
    check_mpi(
        PMPI_Put(&bytes[done], count, MPI_BYTE, target.rank, displacement(target + done), count, MPI_BYTE, handle_),
        "MPI_Put");
  });
}

void Window::get(Target target, std::span<std::byte> bytes) const {
  in_pieces(bytes.size(), most_bytes_in_a_call, [&](std::size_t done, int count) {
    check_mpi(
        PMPI_Get(&bytes[done], count, MPI_BYTE, target.rank, displacement(target + done), count, MPI_BYTE, handle_),
        "MPI_Get");
  });
}

void Window::put(Target target, const Section& section, std::size_t element_size, const std::byte* packed) const {
  in_typed_pieces(target, section, element_size, 0, [&](Target at, std::size_t done, int count, MPI_Datatype layout) {
    check_mpi(PMPI_Put(packed + done, count, MPI_BYTE, at.rank, displacement(at), 1, layout, handle_), "MPI_Put");
  });
}

void Window::get(Target target, const Section& section, std::size_t element_size, std::byte* packed) const {
  in_typed_pieces(target, section, element_size, 0, [&](Target at, std::size_t done, int count, MPI_Datatype layout) {
    check_mpi(PMPI_Get(packed + done, count, MPI_BYTE, at.rank, displacement(at), 1, layout, handle_), "MPI_Get");
  });
}

// Short runs share a call, unless they overlap. MPI moves a long one faster by itself.
void Window::put(Target target, std::span<const ByteRun> runs, const std::byte* packed) const {
  constexpr std::size_t longest_in_company = 256;
  const auto may_join = [](const ByteRun& last, const ByteRun& next) {
    return std::max(last.bytes, next.bytes) <= longest_in_company && last.offset + last.bytes <= next.offset;
  };
  const std::size_t most = takes_indexed_types() ? most_indices_in_a_call : 1;
  while (!runs.empty()) {
    std::size_t count = 1;
    std::size_t bytes = runs.front().bytes;
    for (; count < std::min(most, runs.size()) && may_join(runs[count - 1], runs[count]); ++count)
      bytes += runs[count].bytes;
    if (count == 1) {
      put(target + runs.front().offset, {packed, bytes});
    } else {
      check_mpi(PMPI_Put(packed, static_cast<int>(bytes), MPI_BYTE, target.rank, displacement(target), 1,
                         Datatype::of_runs(runs.first(count)).get(), handle_),
                "MPI_Put");
    }
    runs = runs.subspan(count);
    packed += bytes;
  }
}

MpiRequest Window::start_get(Target target, std::span<std::byte> bytes) const {
  const auto count = static_cast<int>(bytes.size());
  MpiRequest request;
  check_mpi(PMPI_Rget(bytes.data(), count, MPI_BYTE, target.rank, displacement(target), count, MPI_BYTE, handle_,
                      request.out()),
            "MPI_Rget");
  return request;
}

}  // namespace mullion::detail
