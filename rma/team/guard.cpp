#include "rma/team/guard.hpp"

namespace mullion::detail {

[[gnu::tls_model("initial-exec")]] __thread bool is_thread_admitted = false;

void admit_new_thread() {
  if (!mpi_is_running()) return;  // the call has a better Error for that
  if (!mpi_allows_this_thread()) {
    fail(ErrorCode::unsupported, "rank ", rank_in(MPI_COMM_WORLD),
         " of MPI_COMM_WORLD called Mullion from a second thread; ask MPI_Init_thread for MPI_THREAD_MULTIPLE");
  }
  is_thread_admitted = true;
}

}  // namespace mullion::detail
