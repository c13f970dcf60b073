// The collectives that move data without combining it. Each makes one random call and checks it.
#pragma once

#include "test/differential/call.hpp"
#include "test/differential/transfer.hpp"

namespace differential {

void barrier(Call& call);
void bcast(Call& call);
void gather(Call& call, Form form);
void scatter(Call& call, Form form);
void allgather(Call& call, Form form);
void alltoall(Call& call, Form form);

}  // namespace differential
