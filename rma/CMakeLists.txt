target_sources(mullion_code PRIVATE
  channel/channels.cpp channel/message_channel.cpp channel/probe.cpp channel/remote_channel.cpp
  channel/exposed/exposed_channel.cpp channel/exposed/exposure.cpp
  channel/rma_channel.cpp channel/shared_channel.cpp
  epochs/epochs.cpp
  memory/heap.cpp memory/one_sided_heap.cpp memory/one_sided_region.cpp memory/segment.cpp memory/shared_region.cpp
  memory/view.cpp
  messages/loan.cpp messages/messages.cpp messages/queues.cpp
  mpi/datatype.cpp mpi/handles.cpp mpi/progress.cpp mpi/window.cpp mpi/window_atomics.cpp mpi/window_transfers.cpp
  remote/lock.cpp remote/read_write_lock.cpp remote/request.cpp remote/signal.cpp remote/rma_queues.cpp remote/transfer.cpp remote/update.cpp
  symmetric/signal_messages.cpp symmetric/symmetric_heap.cpp symmetric/symmetric_memory.cpp symmetric/update_batches.cpp
  team/agreement.cpp team/guard.cpp team/ids.cpp team/placement.cpp team/registry.cpp team/team_context.cpp
  team/team.cpp team/team_state.cpp team/team_window.cpp
  transport/mpi_link.cpp transport/receiving.cpp transport/ring.cpp transport/sending.cpp transport/stopping.cpp transport/transport.cpp
  watch/directory.cpp watch/failed_calls.cpp watch/monitor.cpp watch/pending_work.cpp watch/progress_thread.cpp
  watch/survey.cpp watch/stalls.cpp watch/wait.cpp)
