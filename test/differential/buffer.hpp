#pragma once

#include <mpi.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "test/differential/datatype.hpp"
#include "test/differential/guarded_memory.hpp"
#include "test/differential/random.hpp"

namespace differential {

using Bytes = std::vector<std::byte>;

// A buffer argument of an MPI call: blocks of a datatype, whose last byte (or first) lies next to a guard page.
// All other bytes are random, and the destructor fails if a byte has changed that no received() accounts for.
class Buffer {
 public:
  // An argument that MPI must ignore on this rank: a null pointer, or MPI_IN_PLACE.
  static Buffer ignored() { return {nullptr, "nothing"}; }
  static Buffer in_place() { return {MPI_IN_PLACE, "MPI_IN_PLACE"}; }

  // Counts and displacements are in extents of the type. `random` must be this rank's own.
  Buffer(Random& random, const Datatype& type, std::vector<int> counts, std::vector<int> displacements);
  Buffer(Buffer&&) = default;
  ~Buffer();

  // From now on the address is MPI_BOTTOM, and the type holds the real one.
  void address_from_bottom();

  void* address() const { return address_; }
  MPI_Datatype type() const { return type_ ? type_->handle() : MPI_DATATYPE_NULL; }
  int count() const { return counts_.empty() ? 0 : counts_[0]; }
  const int* counts() const { return counts_.data(); }
  const int* displacements() const { return displacements_.data(); }
  const std::string& name() const { return name_; }

  // These take and give a block's bytes in the order of its signature, without gaps.
  void fill(int block, const Bytes& data);
  Bytes received(int block);
  void expect(int block, const Bytes& data);

 private:
  Buffer(void* address, const char* name) : address_(address), name_(name) {}

  void* address_ = nullptr;
  std::optional<Datatype> type_;
  std::vector<int> counts_, displacements_;
  std::string name_;
  std::vector<TypeMap> blocks_;
  std::unique_ptr<GuardedMemory> memory_;
  MPI_Aint origin_ = 0;  // where a displacement of 0 lies in the memory
  Bytes image_;          // what the memory should hold
};

}  // namespace differential
