#pragma once

#include <mpi.h>

#include <memory>
#include <string>
#include <vector>

#include "test/differential/elements.hpp"

namespace differential {

// This test's own model of a datatype, from the standard's definitions.
struct TypeMap {
  struct Run {
    MPI_Aint offset;
    MPI_Aint bytes;
  };

  std::vector<Run> runs;  // in the order of the signature
  MPI_Aint lower = 0;
  MPI_Aint upper = 0;
  bool resized = false;  // whether it, or a part of it, has explicit bounds

  MPI_Aint extent() const { return upper - lower; }
  MPI_Aint true_lower() const;
  MPI_Aint true_upper() const;

  // Appends `count` copies of a part, one extent apart.
  void add(const TypeMap& part, MPI_Aint offset, int count);
};

// An MPI datatype with its model. The last copy frees the handle.
class Datatype {
 public:
  explicit Datatype(const Element& element);
  Datatype(MPI_Datatype derived, TypeMap map, std::string name);

  MPI_Datatype handle() const { return *handle_; }
  const TypeMap& map() const { return map_; }
  MPI_Aint extent() const { return map_.extent(); }
  const std::string& name() const { return name_; }

  // Commits the type, and fails if MPI and the model disagree on its bounds.
  const Datatype& commit() const;

 private:
  std::shared_ptr<MPI_Datatype> handle_;
  TypeMap map_;
  std::string name_;
  bool derived_ = false;
};

}  // namespace differential
