/* Across hosts, MPICH 4.0 hangs inside UCX in about a third of its MPI_Finalize calls, with or without Mullion.
 * Preloaded by the tests, this skips the call in which it hangs. */
#include <stddef.h>

void* ucp_disconnect_nb(void* endpoint) {
  (void)endpoint;
  return NULL;
}
