#pragma once

#include <functional>
#include <map>
#include <string>

#include "server/http/json_calls.h"

namespace sluice {

// What answers a GET of each path.
using Pages = std::map<std::string, std::function<Page()>>;

// Decides what the HTTP port serves, and to whom. `public_pages` are for whoever can reach it. The
// console and the JSON calls are served only where gRPC would be. No page of another site gets
// anything through a visitor's browser.
class Site {
 public:
  Site(Pages public_pages, JsonCalls& calls, const Control& control)
      : public_pages_(std::move(public_pages)), calls_(calls), control_(control) {}

  HttpAnswer Answer(HttpRequest request) const;

 private:
  const Pages public_pages_;
  JsonCalls& calls_;
  const Control& control_;
};

}  // namespace sluice
