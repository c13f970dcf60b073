#pragma once

#include "test/differential/buffer.hpp"
#include "test/differential/call.hpp"
#include "test/differential/operators.hpp"

namespace differential {

// The operator, the element and every rank's operands in one call. A user's operator lives only as long as this does.
class Reduction {
 public:
  explicit Reduction(Call& call);
  Reduction(const Reduction&) = delete;
  Reduction& operator=(const Reduction&) = delete;
  ~Reduction();

  MPI_Op op() const { return handle_; }
  MPI_Datatype type() const { return element_.handle; }
  MPI_Aint extent() const { return element_.extent; }
  int random_count() { return call_.count_of(element_.extent); }
  std::string named(const char* function) const { return text(function, " by ", operator_.name); }

  // A buffer that holds this rank's operands, and one that only has room for a result.
  Buffer operands(int count);
  Buffer room(int count);

  // Fails unless the buffer starts with `count` results over ranks 0 to `ranks` - 1, from that of element `first` on.
  void expect(Buffer& buffer, int ranks, int first, int count) const;

 private:
  Value operand(int rank, int index) const;

  Call& call_;
  const Operator& operator_;
  const Element& element_;
  Random values_;
  MPI_Op handle_;
};

}  // namespace differential
