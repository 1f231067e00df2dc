#pragma once

namespace sluice {

// The whole `sluice` program. Returns 0 for success, 1 for failure, and 2 for a bad command line.
int Main(int argc, char** argv);

}  // namespace sluice
