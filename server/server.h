#pragma once

#include "server/handlers/functions.h"

namespace sluice {

// The whole `sluice` program, with `functions` as handlers. Call it from `main` before any thread
// starts. Returns 0 for success, 1 for failure, and 2 for a bad command line.
//
// Every command runs `main`, and so does the small process that watches over job programs. So let
// a function do its costly set-up when it is first called.
int Main(int argc, char** argv, const Functions& functions = {});

}  // namespace sluice
