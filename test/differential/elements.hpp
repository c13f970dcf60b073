// MPI's predefined datatypes, as the C compiler lays them out.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace differential {

// The groups by which the standard says which operators a type allows.
enum Group : unsigned {
  signed_integers = 1,
  unsigned_integers = 2,
  address_integers = 4,
  reals = 8,
  complex_numbers = 16,
  logicals = 32,
  raw_bytes = 64,
  pairs = 128,
};

// A number within an element. All values in this test are whole, so an int64_t stands for any of them.
struct Field {
  MPI_Aint offset;
  MPI_Aint bytes;
  void (*store)(std::byte* to, std::int64_t value);
  long double (*load)(const std::byte* from);
  long double (*as_stored)(std::int64_t value);  // which differs if it wraps
};

struct Element {
  const char* name;
  MPI_Datatype handle;
  Group group;
  MPI_Aint extent;
  std::vector<Field> fields;  // two for a complex number or a pair, and otherwise one

  MPI_Aint bytes() const { return fields[0].bytes + (fields.size() > 1 ? fields[1].bytes : 0); }
};

const Element& element_of(MPI_Datatype handle);
std::vector<const Element*> elements_in(unsigned groups);

}  // namespace differential
