// A sluice worker that answers each job with its payload.

#include "tests/bench/echo_link.h"

int main() {
  sluice::EchoLink link(3);
  const auto send = [&](const char* kind, uint32_t id, std::string_view body) {
    link.Write(kind);
    for (const size_t number : {size_t{id}, size_t{0}, body.size()}) link.WriteNumber(number);
    link.Write(body);
  };
  send("H", 1, "");
  while (const auto prefix = link.Read(13)) {
    const char kind = prefix->front();
    const uint32_t id = sluice::EchoLink::Number(*prefix, 1);
    const size_t headers = sluice::EchoLink::Number(*prefix, 5);
    const auto rest = link.Read(headers + sluice::EchoLink::Number(*prefix, 9));
    if (rest && kind != 'C') send("R", id, rest->substr(headers));
  }
}
