#pragma once

#include <optional>

#include "server/config/handler_config.h"
#include "server/config/reader.h"

namespace sluice {

// The settings of `http` and `grpc`.

void ReadUrl(Reader& reader, const Node& node, HttpConfig& http);
void ReadProxy(Reader& reader, const Node& node, HttpConfig& http);
void ReadHttpHeaders(Reader& reader, const Node& node, HttpConfig& http);
void ReadTarget(Reader& reader, const Node& node, GrpcConfig& grpc);
// `true`, `false`, or a map of files.
std::optional<OutboundTls> ReadOutboundTls(Reader& reader, const Node& node);

}  // namespace sluice
