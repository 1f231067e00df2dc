#pragma once

namespace sluice {

// Does nothing unless this is process 1, as in a container. Process 1 inherits every orphan and
// must reap it, so it stays behind to do that and to pass signals on, and the program goes on in
// a child. Call it before any thread starts.
void StepAsideFromInit();

}  // namespace sluice
