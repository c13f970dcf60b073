#pragma once

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

// The one table of the functions that the drop-in replaces. The shim's symbols and their replacements follow from it.
// A row is ROW(name, handler), where the handler is a type of bindings/pmpi/handlers.hpp, completion.hpp,
// messages/handlers.hpp, messages/blocking.hpp or windows/handlers.hpp. It gets the parameters that mpi.h declares.

// clang-format off
#if MPI_VERSION >= 4
#define MULLION_SINCE_MPI_4(...) __VA_ARGS__
#else
#define MULLION_SINCE_MPI_4(...)
#endif
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
#define MULLION_SINCE_MPI_4_1(...) __VA_ARGS__
#else
#define MULLION_SINCE_MPI_4_1(...)
#endif

// Open MPI 4 has the persistent collectives as an extension. Open MPI 5 has their standard names, but says MPI-3.1.
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define MULLION_PERSISTENT(ROW, name, handler) ROW(MPI_##name, handler)
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
#define MULLION_PERSISTENT(ROW, name, handler) ROW(MPIX_##name, handler)
#else
#define MULLION_PERSISTENT(ROW, name, handler)
#endif

#define MULLION_THREE_FORMS(ROW, blocking, nonblocking, suffix, collective) \
  ROW(MPI_##blocking##suffix, Take<Collective::collective>)                 \
  ROW(MPI_##nonblocking##suffix, TakeNonblocking<Collective::collective>)   \
  MULLION_PERSISTENT(ROW, blocking##_init##suffix, TakePersistent<Collective::collective>)
#define MULLION_COLLECTIVE(ROW, blocking, nonblocking, collective) \
  MULLION_THREE_FORMS(ROW, blocking, nonblocking, , collective)    \
  MULLION_SINCE_MPI_4(MULLION_THREE_FORMS(ROW, blocking, nonblocking, _c, collective))

// Under their PMPI_ names, these are replaced only for some callers.
#define MULLION_FUNCTIONS(ROW)                                                            \
  MULLION_THREE_FORMS(ROW, Barrier, Ibarrier, , barrier)                                  \
  MULLION_COLLECTIVE(ROW, Bcast, Ibcast, broadcast)                                       \
  MULLION_COLLECTIVE(ROW, Reduce, Ireduce, reduce)                                        \
  MULLION_COLLECTIVE(ROW, Allreduce, Iallreduce, allreduce)                               \
  MULLION_COLLECTIVE(ROW, Reduce_scatter_block, Ireduce_scatter_block, reduce_scatter)    \
  MULLION_COLLECTIVE(ROW, Allgather, Iallgather, allgather)                               \
  MULLION_COLLECTIVE(ROW, Alltoall, Ialltoall, alltoall)                                  \
  MULLION_COLLECTIVE(ROW, Gather, Igather, gather)                                        \
  MULLION_COLLECTIVE(ROW, Scatter, Iscatter, scatter)                                     \
  MULLION_COLLECTIVE(ROW, Scan, Iscan, scan)                                              \
  MULLION_COLLECTIVE(ROW, Exscan, Iexscan, exscan)                                        \
  MULLION_COLLECTIVE(ROW, Allgatherv, Iallgatherv, allgatherv)                            \
  MULLION_COLLECTIVE(ROW, Alltoallv, Ialltoallv, alltoallv)                               \
  MULLION_COLLECTIVE(ROW, Gatherv, Igatherv, gatherv)                                     \
  MULLION_COLLECTIVE(ROW, Scatterv, Iscatterv, scatterv)                                  \
  MULLION_COLLECTIVE(ROW, Reduce_scatter, Ireduce_scatter, reduce_scatterv)               \
  MULLION_COLLECTIVE(ROW, Alltoallw, Ialltoallw, alltoallw)                               \
  MULLION_COLLECTIVE(ROW, Neighbor_allgather, Ineighbor_allgather, neighbor_allgather)    \
  MULLION_COLLECTIVE(ROW, Neighbor_allgatherv, Ineighbor_allgatherv, neighbor_allgatherv) \
  MULLION_COLLECTIVE(ROW, Neighbor_alltoall, Ineighbor_alltoall, neighbor_alltoall)       \
  MULLION_COLLECTIVE(ROW, Neighbor_alltoallv, Ineighbor_alltoallv, neighbor_alltoallv)    \
  MULLION_COLLECTIVE(ROW, Neighbor_alltoallw, Ineighbor_alltoallw, neighbor_alltoallw)    \
  ROW(MPI_Comm_dup, Duplicate<MpiForm::blocking>)                                         \
  ROW(MPI_Comm_dup_with_info, Duplicate<MpiForm::blocking>)                               \
  ROW(MPI_Comm_idup, Duplicate<MpiForm::nonblocking>)                                     \
  MULLION_SINCE_MPI_4(ROW(MPI_Comm_idup_with_info, Duplicate<MpiForm::nonblocking>))      \
  ROW(MPI_Comm_create, Make<Over::parent>)                                                \
  ROW(MPI_Comm_split, Make<Over::parent>)                                                 \
  ROW(MPI_Comm_split_type, Make<Over::parent>)                                            \
  ROW(MPI_Cart_create, Make<Over::parent>)                                                \
  ROW(MPI_Cart_sub, Make<Over::parent>)                                                   \
  ROW(MPI_Graph_create, Make<Over::parent>)                                               \
  ROW(MPI_Dist_graph_create, Make<Over::parent>)                                          \
  ROW(MPI_Dist_graph_create_adjacent, Make<Over::parent>)                                 \
  ROW(MPI_Intercomm_merge, Make<Over::members>)                                           \
  ROW(MPI_Comm_create_group, Make<Over::members>)                                         \
  MULLION_SINCE_MPI_4(ROW(MPI_Comm_create_from_group, Make<Over::members>))               \
  ROW(MPI_Comm_free, Free)                                                                \
  ROW(MPI_Comm_disconnect, Disconnect)

#define MULLION_WITH_COUNTS(ROW, name, ...) \
  ROW(MPI_##name, __VA_ARGS__) MULLION_SINCE_MPI_4(ROW(MPI_##name##_c, __VA_ARGS__))
#define MULLION_SENDS(ROW, Name, name, role)                                                  \
  MULLION_WITH_COUNTS(ROW, Name, BlockingSend<MessageFunction::name, Role::role>)             \
  MULLION_WITH_COUNTS(ROW, I##name, NonblockingMessage<MessageFunction::i##name, Role::role>) \
  MULLION_WITH_COUNTS(ROW, Name##_init, PersistentMessage<MessageFunction::name##_init, Role::role>)

// These are replaced under both names for all callers, since both ends of a message must go the same way.
#define MULLION_MESSAGE_FUNCTIONS(ROW)                                                                              \
  MULLION_SENDS(ROW, Send, send, send)                                                                              \
  MULLION_SENDS(ROW, Bsend, bsend, buffered_send)                                                                   \
  MULLION_SENDS(ROW, Ssend, ssend, synchronous_send)                                                                \
  MULLION_SENDS(ROW, Rsend, rsend, send)                                                                            \
  MULLION_WITH_COUNTS(ROW, Recv, BlockingReceive)                                                                   \
  MULLION_WITH_COUNTS(ROW, Irecv, NonblockingMessage<MessageFunction::irecv, Role::receive>)                        \
  MULLION_WITH_COUNTS(ROW, Recv_init, PersistentMessage<MessageFunction::recv_init, Role::receive>)                 \
  MULLION_WITH_COUNTS(ROW, Sendrecv, SendReceive<MessageFunction::sendrecv>)                                        \
  MULLION_WITH_COUNTS(ROW, Sendrecv_replace, SendReceive<MessageFunction::sendrecv_replace>)                        \
  MULLION_SINCE_MPI_4(MULLION_WITH_COUNTS(ROW, Isendrecv, SendReceive<MessageFunction::isendrecv>))                 \
  MULLION_SINCE_MPI_4(MULLION_WITH_COUNTS(ROW, Isendrecv_replace, SendReceive<MessageFunction::isendrecv_replace>)) \
  ROW(MPI_Probe, Probe<MessageFunction::probe>)                                                                     \
  ROW(MPI_Iprobe, Probe<MessageFunction::iprobe>)                                                                   \
  ROW(MPI_Mprobe, Probe<MessageFunction::mprobe>)                                                                   \
  ROW(MPI_Improbe, Probe<MessageFunction::improbe>)                                                                 \
  MULLION_WITH_COUNTS(ROW, Mrecv, MatchedReceive<MessageFunction::mrecv>)                                           \
  MULLION_WITH_COUNTS(ROW, Imrecv, MatchedReceive<MessageFunction::imrecv>)

// Open MPI 5 has MPI-4's sessions, but says MPI-3.1.
#if MPI_VERSION >= 4
#define MULLION_SESSION_FUNCTIONS(ROW) \
  ROW(MPI_Intercomm_create_from_groups, MayBlock) ROW(MPI_Session_finalize, MayBlock)
#elif OMPI_MAJOR_VERSION >= 5
#define MULLION_SESSION_FUNCTIONS(ROW)                                                \
  ROW(MPI_Intercomm_create_from_groups, MayBlock) ROW(MPI_Session_finalize, MayBlock) \
  ROW(MPI_Comm_create_from_group, MayBlock)
#else
#define MULLION_SESSION_FUNCTIONS(ROW)
#endif

// These stay MPI's, but a rank may be blocked in them, or in calls on what they open. In a job whose messages span
// nodes they are replaced under both names for all callers.
#define MULLION_BLOCKING_FUNCTIONS(ROW)                                            \
  ROW(MPI_Intercomm_create, MayBlock)                                              \
  MULLION_SINCE_MPI_4(ROW(MPI_Parrived, Poll)) \
  ROW(MPI_Comm_set_info, MayBlock)                                                 \
  ROW(MPI_Comm_spawn, MayBlock)                                                    \
  ROW(MPI_Comm_spawn_multiple, MayBlock)                                           \
  ROW(MPI_Comm_accept, MayBlock)                                                   \
  ROW(MPI_Comm_connect, MayBlock)                                                  \
  ROW(MPI_Comm_join, MayBlock)                                                     \
  MULLION_SESSION_FUNCTIONS(ROW)                                                   \
  MULLION_WITH_COUNTS(ROW, Buffer_detach, MayBlock)                                \
  MULLION_SINCE_MPI_4_1(MULLION_WITH_COUNTS(ROW, Comm_detach_buffer, MayBlock))    \
  MULLION_SINCE_MPI_4_1(MULLION_WITH_COUNTS(ROW, Session_detach_buffer, MayBlock)) \
  MULLION_SINCE_MPI_4_1(ROW(MPI_Buffer_flush, MayBlock))                           \
  MULLION_SINCE_MPI_4_1(ROW(MPI_Comm_flush_buffer, MayBlock))                      \
  MULLION_SINCE_MPI_4_1(ROW(MPI_Session_flush_buffer, MayBlock))                   \
  ROW(MPI_File_open, OpenFile)                                                     \
  ROW(MPI_File_close, CloseFile)

// The window is the parameter at `place`.
#define MULLION_ON_WINDOW(function, place, member) OnWindow<WindowFunction::function, place, &ProgramWindow::member>
#define MULLION_ACCESS(ROW, Name, name, place)                           \
  MULLION_WITH_COUNTS(ROW, Name, MULLION_ON_WINDOW(name, place, name))   \
  MULLION_WITH_COUNTS(ROW, R##name, MULLION_ON_WINDOW(r##name, place, name))
#define MULLION_WIN(ROW, name, place) ROW(MPI_Win_##name, MULLION_ON_WINDOW(name, place, name))

// These and the next are replaced under both names for all callers, since whoever holds a window may pass it.
#define MULLION_WINDOW_FUNCTIONS(ROW)                                                \
  MULLION_ACCESS(ROW, Put, put, 7)                                                   \
  MULLION_ACCESS(ROW, Get, get, 7)                                                   \
  MULLION_ACCESS(ROW, Accumulate, accumulate, 8)                                     \
  MULLION_ACCESS(ROW, Get_accumulate, get_accumulate, 11)                            \
  ROW(MPI_Fetch_and_op, MULLION_ON_WINDOW(fetch_and_op, 6, fetch_and_op))            \
  ROW(MPI_Compare_and_swap, MULLION_ON_WINDOW(compare_and_swap, 6, compare_and_swap))

// None has more than six parameters.
#define MULLION_SHORT_WINDOW_FUNCTIONS(ROW)                                                                  \
  MULLION_WITH_COUNTS(ROW, Win_allocate, AllocateWindow<Flavor::allocate>)                                   \
  MULLION_WITH_COUNTS(ROW, Win_allocate_shared, AllocateWindow<Flavor::shared>)                              \
  MULLION_WITH_COUNTS(ROW, Win_create, CreateWindow)                                                         \
  ROW(MPI_Win_create_dynamic, CreateWindow)                                                                  \
  ROW(MPI_Win_free, FreeWindow)                                                                              \
  MULLION_WIN(ROW, fence, 1)                                                                                 \
  MULLION_WIN(ROW, post, 2) MULLION_WIN(ROW, start, 2) MULLION_WIN(ROW, complete, 0)                         \
  MULLION_WIN(ROW, wait, 0) MULLION_WIN(ROW, test, 0)                                                        \
  MULLION_WIN(ROW, lock, 3) MULLION_WIN(ROW, unlock, 1)                                                      \
  MULLION_WIN(ROW, lock_all, 1) MULLION_WIN(ROW, unlock_all, 0)                                              \
  MULLION_WIN(ROW, flush, 1) MULLION_WIN(ROW, flush_all, 0) MULLION_WIN(ROW, sync, 0)                        \
  MULLION_WIN(ROW, flush_local, 1) MULLION_WIN(ROW, flush_local_all, 0)                                      \
  ROW(MPI_Win_shared_query, MULLION_ON_WINDOW(shared_query, 0, shared_query<int>))                           \
  MULLION_SINCE_MPI_4(ROW(MPI_Win_shared_query_c, MULLION_ON_WINDOW(shared_query, 0, shared_query<MPI_Aint>))) \
  MULLION_WIN(ROW, get_group, 0) MULLION_WIN(ROW, attach, 0) MULLION_WIN(ROW, detach, 0)                     \
  ROW(MPI_Win_get_attr, WindowAttribute)                                                                     \
  ROW(MPI_Win_set_attr, MarkWindow) ROW(MPI_Win_set_name, MarkWindow) ROW(MPI_Win_set_info, MarkWindow)      \
  ROW(MPI_Alloc_mem, AllocateMemory)                                                                         \
  ROW(MPI_Free_mem, FreeMemory)

// Fortran's layers reach a window's attributes without the C functions. So the shim also replaces those two of theirs,
// and calls one of these after each. Its parameters are the first three.
#define MULLION_FORTRAN_HOOKS(ROW) ROW(after_get_attr, FortranWindowAttribute) ROW(after_set_attr, MarkFortranWindow)

// These take requests. They are replaced under both names for all callers, since whoever holds one of the drop-in's
// requests may pass it. None has more than six parameters.
#define MULLION_REQUEST_FUNCTIONS(ROW)                                                    \
  ROW(MPI_Wait, CompleteOne<Asks::to_wait>)                                               \
  ROW(MPI_Test, CompleteOne<Asks::to_test>)                                               \
  ROW(MPI_Request_get_status, CompleteOne<Asks::for_status>)                              \
  ROW(MPI_Waitall, CompleteAll<Asks::to_wait>)                                            \
  ROW(MPI_Testall, CompleteAll<Asks::to_test>)                                            \
  MULLION_SINCE_MPI_4_1(ROW(MPI_Request_get_status_all, CompleteAll<Asks::for_status>))   \
  ROW(MPI_Waitany, CompleteAny<Asks::to_wait>)                                            \
  ROW(MPI_Testany, CompleteAny<Asks::to_test>)                                            \
  MULLION_SINCE_MPI_4_1(ROW(MPI_Request_get_status_any, CompleteAny<Asks::for_status>))   \
  ROW(MPI_Waitsome, CompleteSome<Asks::to_wait>)                                          \
  ROW(MPI_Testsome, CompleteSome<Asks::to_test>)                                          \
  MULLION_SINCE_MPI_4_1(ROW(MPI_Request_get_status_some, CompleteSome<Asks::for_status>)) \
  ROW(MPI_Start, Start)                                                                   \
  ROW(MPI_Startall, Start)                                                                \
  ROW(MPI_Request_free, FreeRequest)                                                      \
  ROW(MPI_Cancel, Cancel)
// clang-format on
