#include "server/http/http_server.h"

#include <pthread.h>

// Boost 1.74 uses std::exchange without including this.
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <list>
#include <optional>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace sluice {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMostConnections = 256;
constexpr size_t kMaxRequestBodyBytes = 1024;
constexpr auto kExchangeTimeout = std::chrono::seconds(90);  // Longer than a usual scrape interval.
constexpr auto kAcceptRetry = std::chrono::milliseconds(100);

using Request = http::request<http::string_body>;

Page Answer(const Pages& pages, const Request& request) {
  const auto target = request.target();
  const auto page = pages.find(std::string(target.substr(0, target.find('?'))));
  if (page == pages.end()) {
    const auto path = [](std::string* out, const auto& entry) { *out += entry.first; };
    return {404, absl::StrCat("not found; try ", absl::StrJoin(pages, ", ", path), "\n")};
  }
  if (request.method() != http::verb::get && request.method() != http::verb::head) {
    return {405, "only GET and HEAD are allowed\n"};
  }
  return page->second();
}

// Lives for as long as it has a read or a write outstanding.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using List = std::list<Connection*>;  // Least recently used first.

  Connection(tcp::socket socket, const Pages& pages, List& all)
      : socket_(std::move(socket)),
        timeout_(socket_.get_executor()),
        pages_(pages),
        all_(all),
        place_(all.insert(all.end(), this)) {}
  ~Connection() { all_.erase(place_); }

  void Close() {
    error_code ignored;
    socket_.close(ignored);
    Touch();
  }

  void Read() {
    Touch();
    timeout_.expires_after(kExchangeTimeout);
    timeout_.async_wait([weak = weak_from_this()](error_code cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) self->Close();
    });
    parser_.emplace().body_limit(kMaxRequestBodyBytes);
    http::async_read(
        socket_, buffer_, *parser_,
        [self = shared_from_this()](error_code error, size_t) { self->OnRead(error); });
  }

 private:
  void Touch() { all_.splice(all_.end(), all_, place_); }

  void OnRead(error_code error) {
    if (error == http::error::end_of_stream || !socket_.is_open()) return;
    const Request& request = parser_->get();
    Page page =
        error ? Page{400, "bad request: " + error.message() + "\n"} : Answer(pages_, request);
    response_ = {};
    response_.result(page.status);
    response_.keep_alive(!error && request.keep_alive());
    response_.set(http::field::content_type, page.content_type);
    if (page.status == 405) response_.set(http::field::allow, "GET, HEAD");
    response_.content_length(page.body.size());
    if (request.method() != http::verb::head) response_.body() = std::move(page.body);
    http::async_write(socket_, response_, [self = shared_from_this()](error_code failed, size_t) {
      self->response_.body() = std::string();
      if (!failed && self->response_.keep_alive()) self->Read();
    });
  }

  tcp::socket socket_;
  asio::steady_timer timeout_;
  const Pages& pages_;
  List& all_;
  const List::iterator place_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
};

class BeastServer final : public HttpServer {
 public:
  explicit BeastServer(Address address)
      : address_(std::move(address)),
        acceptor_(io_, tcp::endpoint(asio::ip::make_address(address_.ip), address_.port)) {
    address_.port = acceptor_.local_endpoint().port();
  }

  void Start(Pages pages) override {
    pages_ = std::move(pages);
    Accept();
    thread_ = std::thread([this] { io_.run(); });
    pthread_setname_np(thread_.native_handle(), "http");
  }

  ~BeastServer() override {
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  const Address& address() const override { return address_; }

 private:
  void Accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {  // Out of descriptors, most likely.
        pause_.expires_after(kAcceptRetry);
        return pause_.async_wait([this](error_code) { Accept(); });
      }
      if (connections_.size() >= kMostConnections) connections_.front()->Close();
      socket.set_option(tcp::no_delay(true), error);
      std::make_shared<Connection>(std::move(socket), pages_, connections_)->Read();
      Accept();
    });
  }

  Address address_;
  Pages pages_;
  Connection::List connections_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_;
  asio::steady_timer pause_{io_};
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Open(const Address& address) {
  try {
    return std::make_unique<BeastServer>(address);
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(absl::StrCat("cannot listen for HTTP on ", address.ToString(),
                                               ": ", error.code().message(),
                                               "; choose another with --http"));
  }
}

}  // namespace sluice
